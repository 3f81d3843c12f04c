"""The JSON Schema for editors agrees with the loader."""

import json
from importlib.resources import files

import pytest
import yaml
from jsonschema import Draft202012Validator

from causalcli.errors import InputError
from causalcli.options.settings import SETTINGS
from causalcli.spec.bundled import bundled_specs
from causalcli.spec.loading import KEYS, parse_spec

SCHEMA = json.loads(files("causalcli.spec").joinpath("spec.schema.json").read_text(encoding="utf-8"))
VALIDATOR = Draft202012Validator(SCHEMA)


def test_it_has_the_loaders_keys():
    Draft202012Validator.check_schema(SCHEMA)
    assert set(SCHEMA["properties"]) == set(KEYS)
    assert set(SCHEMA["properties"]["analysis"]["properties"]) == set(SETTINGS)


@pytest.mark.parametrize(
    "text",
    [
        *(path.read_text(encoding="utf-8") for path in bundled_specs().values()),
        "variables: {A: , B: 1}\nparams: {tiny: 1e-3}\nlatent: A\nn: 1e6",
        "edges: A -> B\nanalysis: {adjust: [], contrast: [1, 0], strict: true, on_outcome: '0:1:3'}",
    ],
    ids=lambda text: text[:20],
)
def test_both_accept(text):
    assert parse_spec(text, "spec.yaml").graph.nodes
    VALIDATOR.validate(yaml.safe_load(text))


@pytest.mark.parametrize(
    "text",
    ["latnet: [A]", "variables: [A]", "edges: [A]", "params: {a: b}", "n: 0", "seed: 0.5", "analysis: {ajust: A}"],
)
def test_both_refuse(text):
    assert not VALIDATOR.is_valid(yaml.safe_load(text))
    with pytest.raises(InputError):
        parse_spec(text, "spec.yaml")
