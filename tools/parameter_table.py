"""Prints the table of parameters in docs/reference.md, from the settings' own declarations."""

import json

from gyro_denoise_ros.params import FIELDS, allowed

print("| Name | Default | Values | Meaning |\n|---|---|---|---|")
for name, field in FIELDS.items():
    unit = f" ({field.metadata['unit']})" if field.metadata["unit"] else ""
    default = json.dumps(field.default)
    print(f"| `{name}` | `{default}` | {allowed(field)}{unit} | {field.metadata['help']} |")
