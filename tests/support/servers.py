"""Mock Zenodo servers on the loopback interface, with injection of Zenodo's known faults."""

import copy
import hashlib
import json
import threading
import unicodedata
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote

NATIVE_MEDIA_TYPE = "application/vnd.inveniordm.v1+json"
ZENODO_LICENCES = ("cc-by-4.0", "cc-by-nc-4.0", "cc0-1.0")
_POLL_INTERVAL_S = 0.01


class MockHandler(BaseHTTPRequestHandler):
    """A base class for request handlers that do not log."""

    def log_message(self, *_):
        pass

    def send_reply(self, status, body=b"", headers=(), truncate_at=None):
        """Send `body`, as JSON unless it is bytes, and stop after `truncate_at` bytes if given."""
        if not isinstance(body, bytes):
            body = json.dumps(body).encode()
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:truncate_at])


@contextmanager
def run_mock_server(handler, tls=None, **state):
    """Yield a running server with the attributes `url`, `requests` and those in `state`.

    `tls` is an optional SSLContext, with which the server uses HTTPS.
    """
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    scheme = "https" if tls else "http"
    vars(server).update(state, url=f"{scheme}://127.0.0.1:{server.server_port}", requests=[])
    threading.Thread(target=server.serve_forever, args=(_POLL_INTERVAL_S,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


class ZenodoRecordHandler(MockHandler):
    """The download API of a published Zenodo record.

    The server's state is `files` (contents by name), `metadata` (the metadata table) and `faults`.
    Each download consumes the next fault: an HTTP status, "page" (an HTML error page), "wrong"
    (corrupt content), "cut" (a truncated body), "no range" (the Range header is ignored) or
    "wrong range" (the range is off by one).
    """

    def do_GET(self):
        server = self.server
        server.requests.append((self.path, self.headers["Range"]))
        if not self.headers["User-Agent"].startswith("svdcurate/"):
            return self.send_reply(403)
        if self.path == "/voice_data.csv":
            return self.send_reply(200, server.metadata)
        if self.path == "/api/records/16874898":
            files = [self._describe_file(name, content) for name, content in server.files.items()]
            return self.send_reply(200, {"files": files})
        file_name = unicodedata.normalize("NFC", unquote(self.path.split("/")[-1]))
        return self._send_file(server.files[file_name])

    def _send_file(self, content):
        fault = self.server.faults.pop(0) if self.server.faults else None
        if isinstance(fault, int):
            return self.send_reply(fault, headers=[("Retry-After", "0")])
        if fault == "page":
            return self.send_reply(200, b"<html>We are sorry</html>")
        if fault == "wrong":
            content = content[:-1] + bytes([content[-1] ^ 1])
        truncate_at = len(content) // 3 if fault == "cut" else None
        if not self.headers["Range"] or fault == "no range":
            return self.send_reply(200, content, truncate_at=truncate_at)
        start_offset = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
        if fault == "wrong range":
            start_offset += 1
        headers = [("Content-Range", f"bytes {start_offset}-{len(content) - 1}/{len(content)}")]
        return self.send_reply(206, content[start_offset:], headers, truncate_at)

    def _describe_file(self, name, content):
        key = unicodedata.normalize("NFD", name)
        return {
            "key": key,
            "size": len(content),
            "checksum": f"md5:{hashlib.md5(content).hexdigest()}",
            "links": {"self": f"{self.server.url}/files/{quote(key)}"},
        }


def load_legacy_metadata(legacy):
    """Convert a legacy request's metadata to the native serialization."""
    creators = []
    for creator in legacy["creators"]:
        name = creator["name"]
        if "," not in name:
            given_name, _, family_name = name.rpartition(" ")
            name = f"{family_name}, {given_name}"
        creators.append({"person_or_org": {"type": "personal", "name": name}})
    return {key: legacy[key] for key in ("title", "version", "publication_date", "description")} | {
        "resource_type": {"id": legacy["upload_type"]},
        "creators": creators,
        "rights": [{"id": legacy["license"], "title": {"en": legacy["license"]}}],
        "additional_descriptions": [{"description": legacy["notes"], "type": {"id": "other"}}],
    }


def dump_legacy_record(record):
    """Convert a stored record to the legacy serialization, which omits most fields."""
    native_metadata = record["native"]["metadata"]
    metadata = {
        key: native_metadata[key]
        for key in ("title", "version", "description")
        if key in native_metadata
    }
    metadata["creators"] = [
        {"name": creator["person_or_org"]["name"]} for creator in native_metadata["creators"]
    ]
    for entry in native_metadata.get("additional_descriptions", []):
        if entry["type"]["id"] == "other":
            metadata["notes"] = entry["description"]
    return {key: value for key, value in record.items() if key != "native"} | {"metadata": metadata}


def update_native_draft(record, body):
    """Replace the entire draft with `body`. As in InvenioRDM, drop and report invalid fields."""
    metadata = body["metadata"]
    errors = []
    for creator in metadata["creators"]:
        person = creator["person_or_org"]
        if "family_name" in person:
            names = filter(None, [person["family_name"], person.get("given_name")])
            person["name"] = ", ".join(names)
    if any(set(licence) != {"id"} for licence in metadata["rights"]):
        errors.append({"field": "metadata.rights.0", "messages": ["Only an id or a title"]})
        del metadata["rights"]
    elif any(licence["id"] not in ZENODO_LICENCES for licence in metadata["rights"]):
        return 400, {"message": "Invalid value"}
    if len(metadata["title"]) < 3:
        errors.append({"field": "metadata.title", "messages": ["Shorter than minimum length 3."]})
        del metadata["title"]
    record["native"] = body
    return 200, body | {"errors": errors}


class ZenodoDepositHandler(MockHandler):
    """Zenodo's legacy deposit API, and InvenioRDM's draft API over the same records.

    The server's state is `records`, each with its `native` serialization, and `faults`, a list of
    (path suffix, method). A request that matches a fault takes effect, but gets the status 504.
    """

    def handle_request(self):
        path = unquote(self.path.split("?")[0])
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if self.headers["Authorization"] != "Bearer right-token":
            return self.send_reply(401, {"message": f"Not valid: {self.headers['Authorization']}"})
        status, response_body = self._dispatch_request(path.split("/")[2:], body)
        for fault in self.server.faults:
            path_suffix, method = fault
            if path.endswith(path_suffix) and self.command == method:
                self.server.faults.remove(fault)
                return self.send_reply(504, b"<html>Gateway timeout</html>")
        return self.send_reply(status, response_body)

    do_GET = do_POST = do_PUT = do_DELETE = handle_request

    def _dispatch_request(self, path_segments, body):
        """Apply the request to the records, and return the status and the response body."""
        records = self.server.records
        match self.command, path_segments:
            case "GET", ["deposit", "depositions"]:
                return 200, [dump_legacy_record(record) for record in reversed(records)]
            case "POST", ["deposit", "depositions"]:
                native_metadata = {
                    "metadata": load_legacy_metadata(json.loads(body)["metadata"]),
                    "access": {"record": "public", "files": "public"},
                    "files": {"enabled": True},
                }
                return 201, dump_legacy_record(
                    self._create_draft(len(records), native_metadata, [])
                )
            case "GET", ["records", record_id, "draft"]:
                if self.headers["Accept"] != NATIVE_MEDIA_TYPE:
                    return 200, dump_legacy_record(records[int(record_id)])
                return 200, records[int(record_id)]["native"]
            case "PUT", ["records", record_id, "draft"]:
                return update_native_draft(records[int(record_id)], json.loads(body))
            case "PUT", ["files", record_id, name]:
                checksum = hashlib.md5(body).hexdigest()
                files = [file for file in records[int(record_id)]["files"] if file["id"] != name]
                new_file = {"id": name, "filename": name, "checksum": checksum}
                records[int(record_id)]["files"] = [*files, new_file]
                return 201, {"checksum": f"md5:{checksum}"}
        record = records[int(path_segments[2])]
        match self.command, path_segments[3:]:
            case "PUT", []:
                record["native"]["metadata"] = load_legacy_metadata(json.loads(body)["metadata"])
            case "DELETE", ["files", name]:
                record["files"] = [file for file in record["files"] if file["id"] != name]
                return 204, b""
            case "POST", ["actions", "publish"]:
                if record["submitted"]:
                    return 400, {"message": "Already published"}
                record.update(submitted=True, doi=f"10.5072/zenodo.{record['id']}")
            case "POST", ["actions", "newversion"]:
                if not all(other["submitted"] for other in records):
                    return 400, {"message": "Please remove all files first"}
                native_metadata = copy.deepcopy(record["native"])
                del (
                    native_metadata["metadata"]["version"],
                    native_metadata["metadata"]["publication_date"],
                )
                draft = self._create_draft(record["conceptrecid"], native_metadata, record["files"])
                return 201, {"links": {"latest_draft": draft["links"]["self"]}}
        return 200, dump_legacy_record(record)

    def _create_draft(self, concept_id, native, files):
        url = self.server.url
        record_id = len(self.server.records)
        links = {
            "self": f"{url}/api/deposit/depositions/{record_id}",
            "bucket": f"{url}/api/files/{record_id}",
        }
        record = {
            "id": record_id,
            "conceptrecid": str(concept_id),
            "submitted": False,
            "links": links,
        }
        self.server.records.append(record | {"native": native, "files": files})
        return self.server.records[-1]
