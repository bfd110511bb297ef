import jsonschema
import pytest
import yaml

from gramsweep.settings.schema import build_config_schema, format_config_schema
from gramsweep.sweep import WORKFLOW

CORPUS = "corpora: {toy: toy.txt}\n"


@pytest.fixture(scope="module")
def validator():
    schema = build_config_schema()
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


@pytest.mark.parametrize("path", sorted(WORKFLOW.glob("config/*.yaml")), ids=lambda path: path.stem)
def test_each_recipe_matches_the_schema(validator, path):
    validator.validate(yaml.safe_load(path.read_text()))


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ("sweep: [{dims: [8, null]}, {model: cbow}]\nseeds: 3\nexport: text", True),
        ("benchmarks: [men, my/pairs.tsv, {ws353: {case: exact}}]\ntrain: {threads: 2}\nreport:", True),
        ("train: {dim: 8}", False),
        ("train: {dims: [8, 16]}", False),
        ("sweep: {dims: [0]}", False),
        ("sweep: {model: [structgam]}", False),
        ("benchmarks: {men: {cases: exact}}", False),
        ("dims: 8", False),
    ],
)
def test_the_schema_checks_keys_and_values(validator, text, is_valid):
    assert validator.is_valid(yaml.safe_load(CORPUS + text)) == is_valid


def test_the_stored_schema_is_up_to_date():
    assert (WORKFLOW / "config/config.schema.json").read_text() == format_config_schema()
