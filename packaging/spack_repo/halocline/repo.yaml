repo:
  namespace: halocline
  api: v2.0
