"""A stand-in for the OpenML server's XML API, version 1, with one task on the iris data.

It keeps the rules that bear on a run's files: an upload needs a key and a description, each file's
name needs an extension, and the files come back under their fields' names with a run.
"""

import email
import email.policy
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import xmltodict
from sklearn.datasets import load_iris

KEY = "0123456789abcdef0123456789abcdef"
TASK = 59
_IRIS = load_iris()
_CLASSES = _IRIS.target_names.tolist()


class RefusalError(Exception):
    """With the server's code and message."""


def _arff(attributes, rows):
    lines = [f"@attribute {name} {kind}" for name, kind in attributes]
    return "\n".join(["@relation data", *lines, "@data", *(",".join(map(str, it)) for it in rows)])


def _prefixed(value):
    if isinstance(value, list):
        return [_prefixed(each) for each in value]
    if not isinstance(value, dict):
        return value
    return {re.sub("^(?![@#]|oml:)", "oml:", key): _prefixed(it) for key, it in value.items()}


def _xml(root, fields):
    return xmltodict.unparse(
        _prefixed({root: {"@xmlns:oml": "http://openml.org/openml", **fields}})
    )


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.site = f"http://127.0.0.1:{self.server_port}"
        self.api = f"{self.site}/api/v1/xml"
        columns = [
            *((f"x{i}", "numeric") for i in range(4)),
            ("class", f"{{{','.join(_CLASSES)}}}"),
        ]
        rows = [
            [*row, _CLASSES[label]] for row, label in zip(_IRIS.data, _IRIS.target, strict=True)
        ]
        fields = [
            ("type", "{TRAIN,TEST}"),
            *((it, "numeric") for it in ("rowid", "repeat", "fold")),
        ]
        splits = [
            ["TEST" if row % 3 == fold else "TRAIN", row, 0, fold]
            for fold in range(3)
            for row in range(150)
        ]
        self.files = [_arff(columns, rows).encode(), _arff(fields, splits).encode()]
        self.flows, self.runs = [], []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, path, fields, uploads):
        if found := re.fullmatch(r"/data/download/(\d+)(/.*)?", path):
            return self.files[int(found[1])]
        call = path.removeprefix("/api/v1/xml/").strip("/")
        if uploads and fields.get("api_key") != KEY:
            raise RefusalError(102, "No authentication")
        number = int(call.rpartition("/")[2]) if call[-1].isdigit() else None
        method = re.sub(r"/\d+$", "", call).replace("/", "_")
        return getattr(self, f"{'post' if number is None else 'get'}_{method}")(
            *((fields, uploads) if number is None else (number,))
        )

    def get_task(self, number):
        procedure = {
            "type": "crossvalidation",
            "data_splits_url": f"{self.site}/data/download/1",
            "parameter": [
                {"@name": "number_repeats", "#text": "1"},
                {"@name": "number_folds", "#text": "3"},
            ],
        }
        inputs = [
            {"@name": "source_data", "data_set": {"data_set_id": 61, "target_feature": "class"}},
            {"@name": "estimation_procedure", "estimation_procedure": procedure},
        ]
        kind = {"task_type_id": 1, "task_type": "Supervised Classification"}
        return _xml("task", {"task_id": number, **kind, "input": inputs})

    def get_data(self, number):
        fields = {"id": number, "name": "iris", "version": 1, "format": "ARFF"}
        return _xml("data_set_description", {**fields, "url": f"{self.site}/data/download/0"})

    def get_data_features(self, number):
        numbers = [{"index": i, "name": f"x{i}", "data_type": "numeric"} for i in range(4)]
        target = {"index": 4, "name": "class", "data_type": "nominal", "nominal_value": _CLASSES}
        return _xml("data_features", {"feature": [*numbers, target]})

    def post_flow_exists(self, fields, uploads):
        known = [(each["oml:name"], each["oml:external_version"]) for each in self.flows]
        wanted = fields["name"], fields["external_version"]
        number = known.index(wanted) + 1 if wanted in known else -1
        return _xml("flow_exists", {"exists": str(number > 0).lower(), "id": number})

    def post_setup_exists(self, fields, uploads):
        return _xml("setup_exists", {"exists": "false", "id": -1})

    def post_flow(self, fields, uploads):
        flow = xmltodict.parse(uploads["description"][1], force_list=["oml:component"])["oml:flow"]
        return _xml("upload_flow", {"id": self._add_flow(flow)})

    def _add_flow(self, flow):
        for component in flow.get("oml:component", ()):
            self._add_flow(component["oml:flow"])
        self.flows.append(flow)
        added = {
            "id": len(self.flows),
            "uploader": 1,
            "version": 1,
            "upload_date": "2024-01-01T00:00:00",
        }
        flow.update(_prefixed(added))
        return len(self.flows)

    def get_flow(self, number):
        return _xml("flow", self.flows[number - 1])

    def post_run(self, fields, uploads):
        if "description" not in uploads:
            raise RefusalError(201, "Please provide run xml")
        if not all("." in name for name, _ in uploads.values()):
            raise RefusalError(206, "Invalid extension")
        run = xmltodict.parse(uploads["description"][1])["oml:run"]
        files = []
        for field, (name, content) in uploads.items():
            url = f"{self.site}/data/download/{len(self.files)}/{name}"
            files.append({"did": -1, "file_id": len(self.files), "name": field, "url": url})
            self.files.append(content)
        self.runs.append(
            {
                "task_id": run["oml:task_id"],
                "flow_id": run["oml:flow_id"],
                "output_data": {"file": files},
            }
        )
        return _xml("upload_run", {"run_id": len(self.runs)})

    def get_run(self, number):
        if number > len(self.runs):
            raise RefusalError(236, "Run not found")
        names = dict.fromkeys(("uploader_name", "task_type", "flow_name", "setup_string"), "test")
        fixed = {"uploader": 1, "setup_id": 1, "input_data": {"dataset": {"did": 61}}}
        return _xml("run", {"run_id": number, **names, **fixed, **self.runs[number - 1]})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        kind = self.headers.get("Content-Type", "")
        fields, uploads = dict(parse_qsl(address.query)), {}
        if kind.startswith("multipart/"):
            message = email.message_from_bytes(
                f"Content-Type: {kind}\r\n\r\n".encode() + body, policy=email.policy.HTTP
            )
            for part in message.iter_parts():
                name, content = (
                    part.get_param("name", header="content-disposition"),
                    part.get_payload(decode=True),
                )
                if part.get_filename():
                    uploads[name] = part.get_filename(), content
                else:
                    fields[name] = content.decode()
        else:
            fields.update(parse_qsl(body.decode()))
        try:
            status, answer = 200, self.server.answer(address.path, fields, uploads)
        except RefusalError as refusal:
            status, answer = (
                412,
                _xml("error", {"code": refusal.args[0], "message": refusal.args[1]}),
            )
        except IndexError:
            status, answer = 404, "Not found"
        answer = answer if isinstance(answer, bytes) else answer.encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_POST = do_GET  # noqa: N815 - the base class looks for this name

    def log_message(self, *words):
        pass
