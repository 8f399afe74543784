"""The three custom resources. Their CRDs and their reference page are generated from these models."""

from maskwright_operator.resources.output_schema import OUTPUT_SCHEMA
from maskwright_operator.resources.structured_model import STRUCTURED_MODEL
from maskwright_operator.resources.tenant import TENANT

DEFINITIONS = (STRUCTURED_MODEL, OUTPUT_SCHEMA, TENANT)
