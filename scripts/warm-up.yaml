# Its cluster has no server, so the command ends before it could dial.
apiVersion: v1
kind: Config
current-context: warm-up
preferences: {}
clusters:
  - name: warm-up
    cluster:
      server: ''
contexts:
  - name: warm-up
    context:
      cluster: warm-up
      user: warm-up
users:
  - name: warm-up
    user:
      token: none
