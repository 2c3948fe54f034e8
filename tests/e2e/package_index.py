"""An npm registry, a Python index and a file server in one, on loopback."""

import base64
import hashlib
import io
import json
import tarfile
import textwrap
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


def as_bytes(content):
    if isinstance(content, bytes):
        return content
    return (textwrap.dedent(content) if isinstance(content, str) else json.dumps(content)).encode()


def files_in(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def tarball(files, top=""):
    """A value of (type, target) is a link."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(top + name)
            if isinstance(content, tuple):
                (entry.type, entry.linkname), content = content, b""
            entry.size = len(as_bytes(content))
            archive.addfile(entry, io.BytesIO(as_bytes(content)))
    return packed.getvalue()


def zipped(files, top=""):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(top + name, as_bytes(content))
    return packed.getvalue()


def metadata(name, version, requires=()):
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    return "\n".join(lines + [f"Requires-Dist: {it}" for it in requires]) + "\n"


def wheel(name, version, files, requires=()):
    info = f"{name}-{version}.dist-info"
    files = {
        **files,
        f"{info}/METADATA": metadata(name, version, requires),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    record = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    return zipped({**files, f"{info}/RECORD": record})


class Index:
    def __init__(self):
        self.pages = {}
        self.asked = []
        # Paths that begin with a key need its value as their Authorization header.
        self.logins = {}
        self.stalls = False
        self.closed = threading.Event()
        index = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, kind, body = index.answer(unquote(self.path), self.headers["Authorization"])
                self.send_response(status)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                if self.command == "GET":
                    self.wfile.write(body)

            do_HEAD = do_GET

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.01]).start()

    def answer(self, path, login):
        self.asked.append(path)
        if self.stalls:
            self.closed.wait()
        if any(path.startswith(start) and login != it for start, it in self.logins.items()):
            return 401, "text/plain", b""
        page = self.pages.get(path, 404)
        if isinstance(page, int):
            return page, "text/plain", b""
        kind = {str: "text/html", dict: "application/json", bytes: "application/octet-stream"}
        return 200, kind[type(page)], as_bytes(page)

    def close(self):
        self.closed.set()
        self.server.shutdown()
        self.server.server_close()

    def settings(self):
        return {"npm_config_registry": f"{self.url}/npm/", "PIP_INDEX_URL": f"{self.url}/simple/"}

    def npm(self, name, version, files=None, **fields):
        """Without `files`, the package exports its version."""
        package = {"name": name, "version": version, **fields}
        files = files or {"index.js": f"module.exports = '{version}'"}
        path = f"/npm/{name}/-/{version}.tgz"
        self.pages[path] = tarball({**files, "package.json": package}, "package/")
        digest = base64.b64encode(hashlib.sha512(self.pages[path]).digest()).decode()
        dist = {"tarball": self.url + path, "integrity": f"sha512-{digest}"}
        page = self.pages.setdefault(f"/npm/{name}", {"name": name, "versions": {}})
        page["versions"][version] = {**package, "dist": dist}
        page["dist-tags"] = {"latest": version}

    def pypi(self, name, version, files=None, requires=()):
        """Without `files`, the module's `VERSION` is its version."""
        content = wheel(name, version, files or {f"{name}.py": f"VERSION = '{version}'"}, requires)
        self.pypi_file(name, f"{name}-{version}-py3-none-any.whl", content)

    def pypi_file(self, name, file, content):
        page = f"/simple/{name}/"
        self.pages[page + file] = content
        self.pages[page] = self.pages.get(page, "") + f'<a href="{file}">{file}</a>'
