apiVersion: v1
kind: Pod
metadata:
  name: {{ include "maskwright.fullname" . }}-test
  labels: {{- include "maskwright.labels" . | nindent 4 }}
    app.kubernetes.io/component: test
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  {{- include "maskwright.pod" (list . .Values.operator) | nindent 2 }}
  containers:
    - name: test
      {{- include "maskwright.container" . | nindent 6 }}
      resources: {{ toJson .Values.operator.resources }}
      env:
        - {name: URL, value: {{ include "maskwright.url" . | quote }}}
        {{- include "maskwright.adminToken" . | nindent 8 }}
      command:
        - python
        - -c
        - |
          import os, sys, urllib.error, urllib.request

          admin = {"Authorization": "Bearer " + os.environ["MASKWRIGHT_ADMIN_TOKEN"]}
          checks = [("/readyz", {}, 200), ("/v1/models", {}, 401), ("/v1/models", admin, 200), ("/subjects", admin, 200)]
          for path, headers, expected in checks:
              request = urllib.request.Request(os.environ["URL"] + path, headers=headers)
              try:
                  status = urllib.request.urlopen(request, timeout=10).status
              except urllib.error.HTTPError as error:
                  status = error.code
              if status != expected:
                  sys.exit(f"{path} answered {status}, not {expected}")
          print("The service is ready, demands a key and can read its registry.")
