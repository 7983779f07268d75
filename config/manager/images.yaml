# Lets an overlay's `images` change LEAT_IMAGE too, so that Jobs run the operator's own version.
images:
- kind: Deployment
  path: spec/template/spec/containers[]/env[]/value
