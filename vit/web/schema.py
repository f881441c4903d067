"""The request and response schemas of the OpenAPI page."""

from pydantic import BaseModel, Field

from vit.web.uploads import Parameters


class Score(BaseModel):
    label: str
    score: float


class Prediction(Score):
    index: int


class Row(BaseModel):
    path: str | None = Field(description="The file's name, if it came in a form")
    predictions: list[Prediction]
    unknown: bool = Field(description="The image is unlike the model's training data")
    unknown_score: float | None = Field(description="Above 1, the image is unknown; null if the model gives no score")
    decision: list[str] = Field(description="The labels that pass the model's thresholds; none for an unknown image")


class Health(BaseModel):
    status: str
    explain: bool = Field(description="Whether this model has attention maps")


class Error(BaseModel):
    error: str


_FILE_SCHEMA = {"type": "string", "format": "binary"}
_JSON_PROPERTIES = {"inputs": {"type": "string", "format": "byte"}, "parameters": Parameters.model_json_schema()}
# The routes read their bodies themselves, to enforce the limits while a body arrives.
IMAGE_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "application/octet-stream": {"schema": _FILE_SCHEMA},
            "multipart/form-data": {"schema": {"type": "object", "properties": {"image": _FILE_SCHEMA}}},
            "application/json": {"schema": {"type": "object", "required": ["inputs"], "properties": _JSON_PROPERTIES}},
        },
    }
}
ERROR_DESCRIPTIONS = {
    400: "The image cannot be read",
    401: "The API key is missing or wrong",
    403: "The request is cross-origin",
    408: "The upload timed out",
    413: "The body or the image is too large",
    422: "A query parameter is invalid",
    503: "The queue is full",
}
