apiVersion: v1
kind: Config
users:
- name: plain
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: aws
      args: [eks, get-token, --cluster-name, prod]
- name: every-field
  user:
    exec:
      apiVersion: 'client.authentication.k8s.io/v1alpha1' # old
      command: "aws-iam-authenticator"
      args: [token, -i, prod]
      installHint: >-
        Ask the platform team
        for the authenticator.
    extensions: [ ]
