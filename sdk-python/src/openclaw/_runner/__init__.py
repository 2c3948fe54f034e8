"""The side of the SDK that talks to the host. Nothing here is public."""
