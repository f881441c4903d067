"""Convert the exports of annotation tools to records, which are then read as a table."""

from collections import defaultdict
from collections.abc import Iterator
from xml.etree import ElementTree

from vit.data.readers.split_names import parse_split

type Record = dict[str, object]
_UNLABELLED = ["unlabelled"]  # a reserved name, so the image is skipped


def convert_json(document: object) -> object:
    """Return records for COCO, FiftyOne or Label Studio, and any other document unchanged."""
    match document:
        case {"images": list(images), "annotations": list(annotations), "categories": list(categories)}:
            names, labels = {category["id"]: category["name"] for category in categories}, defaultdict(list)
            for annotation in annotations:
                labels[annotation["image_id"]].append(names[annotation["category_id"]])
            return [
                {"file": image["file_name"], "label": labels[image["id"]] or _UNLABELLED}
                | {f"data.{name}": value for name, value in image.items() if not name.endswith(("file_name", "url"))}
                for image in images
            ]
        case {"classes": list() | None as classes, "labels": dict(targets)}:
            return [
                {"file": stem, "label": list(_iterate_names(target, classes or [])) or _UNLABELLED}
                for stem, target in targets.items()
            ]
        case list([{"data": dict(), "annotations": list()}, *_]) as tasks:
            return _convert_label_studio(tasks)
    return document


def _iterate_names(target: object, classes: list[str]) -> Iterator[object]:
    """A FiftyOne target is a class index, a name, an object with a `label`, or a list of these."""
    for item in target if isinstance(target, list) else [target]:
        if (label := item["label"] if isinstance(item, dict) else item) is not None:
            yield dict(enumerate(classes))[label] if classes and isinstance(label, int) else label


def _convert_label_studio(tasks: list[dict]) -> list[Record]:
    """Return a record for each annotation, with a column for each field."""
    answers: list[tuple[Record, dict[str, list[object]]]] = []
    for task in tasks:
        annotations = [annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")]
        for number, annotation in enumerate(annotations or [None]):
            fields = defaultdict(list) if annotation else {"": list[object](_UNLABELLED)}
            for result in annotation["result"] if annotation else ():
                if labels := result.get("value", {}).get("choices") or result.get("value", {}).get("labels"):
                    fields[result.get("from_name", "label")] += labels
            answers.append(({"data": task["data"], "annotator": number}, fields))
    names = sorted({name for _, fields in answers for name in fields} - {""})
    headings = {name: name if len(names) > 1 else "label" for name in names}
    return [
        record | {heading: fields.get(name) or fields.get("", "") for name, heading in headings.items()}
        for record, fields in answers
    ]


def convert_cvat(content: bytes) -> list[Record]:
    """Return the tags of each image. Other XML documents have no records."""
    return [
        {"file": image.get("name"), "label": [tag.get("label") for tag in image.findall("tag")] or _UNLABELLED}
        | {"subset": parse_split(image.get("subset", ""))}
        for image in ElementTree.fromstring(content).findall("image")
    ]
