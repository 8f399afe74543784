# A team, its key and two versions of its schema. The key appears in the Secret `billing-llm`, and a request
# names a schema as {"$ref": "maskwright:invoice@2"}.
apiVersion: maskwright.dev/v1alpha1
kind: Tenant
metadata:
  name: billing
spec:
  models: [extractor]
  limits: {tokensPerMinute: 200000, concurrentRequests: 16}
  keys:
    - {name: prod, scopes: [infer], secretName: billing-llm}
---
apiVersion: maskwright.dev/v1alpha1
kind: OutputSchema
metadata:
  name: billing-invoice-1
spec:
  tenant: billing
  subject: invoice
  version: 1
  schema: |
    {
      "type": "object",
      "properties": {
        "vendor": {"type": "string", "maxLength": 40},
        "total": {"type": "number", "minimum": 0}
      },
      "required": ["vendor", "total"]
    }
---
apiVersion: maskwright.dev/v1alpha1
kind: OutputSchema
metadata:
  name: billing-invoice-2
spec:
  tenant: billing
  subject: invoice
  version: 2
  # Readers of version 1 accept all that this generates.
  compatibility: FORWARD
  schema: |
    type: object
    properties:
      vendor: {type: string, maxLength: 40}
      currency: {enum: [EUR, GBP, USD]}
      total: {type: number, minimum: 0}
    required: [vendor, currency, total]
