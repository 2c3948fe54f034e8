"""What the host starts. As this folder leads sys.path, its `openclaw` wins over installed ones."""

if __name__ == "__main__":
    from openclaw._runner.process import main

    main()
