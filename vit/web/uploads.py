"""Extract an image's bytes from a request body. No path or URL in it is opened, and nothing is written to disk."""

import base64
import re
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, PositiveInt, ValidationError
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import File, create_form_parser

from vit.errors import VitError

_MAX_FORM_PARTS = 100  # parsing a million tiny parts would take minutes


class Parameters(BaseModel):
    top_k: PositiveInt | None = None
    function_to_apply: Literal["softmax", "sigmoid", "none"] | None = None


class JsonBody(BaseModel):
    """Hugging Face's image-classification request."""

    inputs: str  # base64, or a data: URL
    parameters: Parameters | None = None


@dataclass(frozen=True)
class Upload:
    image: bytes
    name: str | None = None  # only echoed in the response
    parameters: Parameters = field(default_factory=Parameters)


def parse_upload(body: bytes, content_type: str) -> Upload:
    """Detect JSON from `body`, because `curl --data` sends any body with the content type of a form."""
    if content_type.lower().startswith("multipart/form-data"):
        upload = _parse_multipart_form(body, content_type)
    else:
        upload = _parse_json(body) if re.match(rb"\s*[{\[\"]", body) else Upload(body)
    if not upload.image:
        raise VitError("the request holds no image: send the bytes of one, as in `curl --data-binary @photo.jpg`")
    return upload


def _parse_json(body: bytes) -> Upload:
    try:
        request = JsonBody.model_validate_json(body)
    except ValidationError as error:
        first_error = error.errors()[0]
        cause = f"{'.'.join(map(str, first_error['loc'])) or 'body'}: {first_error['msg']}"
        raise VitError(f'the JSON must be {{"inputs": BASE64, "parameters": {{"top_k": K}}}} ({cause})') from None
    encoded = request.inputs.partition(",")[2] if request.inputs.startswith("data:") else request.inputs
    try:
        image = base64.b64decode("".join(encoded.split()), validate=True)
    except ValueError:
        raise VitError("inputs must be an image's bytes in base64. The server opens no URL or path") from None
    return Upload(image, parameters=request.parameters or Parameters())


def _parse_multipart_form(body: bytes, content_type: str) -> Upload:
    files: list[File] = []
    part_count = 0

    def count_part(_: object) -> None:
        nonlocal part_count
        part_count += 1
        if part_count > _MAX_FORM_PARTS or len(files) > 1:
            raise VitError(f"the form must hold exactly one file and at most {_MAX_FORM_PARTS} parts")

    def add_file(file: File) -> None:
        files.append(file)
        count_part(file)

    try:
        headers = {"Content-Type": content_type.encode("latin-1")}
        parser = create_form_parser(headers, count_part, add_file, {"MAX_MEMORY_FILE_SIZE": len(body)})
        parser.write(body)
        parser.finalize()
    except FormParserError as error:
        raise VitError(f"the multipart form is malformed ({error})") from None
    if not files:
        raise VitError("the form holds no complete file: attach one, as in `curl -F image=@photo.jpg`")
    files[0].file_object.seek(0)
    return Upload(files[0].file_object.read(), (files[0].file_name or b"").decode(errors="replace") or None)
