apiVersion: v1
kind: Config
users:
- name: plain
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: ekstoken
      args: [eks, get-token, --cluster-name, prod]
    extensions:
    - name: ekstoken/revert
      extension:
        version: 1
        replaced:
          command: aws
- name: every-field
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1 # old
      command: ekstoken
      args: [token, -i, prod]
      installHint: "Install ekstoken and put it on PATH. It signs in to this EKS cluster."
    extensions: [{"name":"ekstoken/revert","extension":{"version":1,"replaced":{"command":"aws-iam-authenticator","apiVersion":"client.authentication.k8s.io/v1alpha1","installHint":"Ask the platform team for the authenticator.","extensions":[]},"spelling":{"command":"\"aws-iam-authenticator\"","apiVersion":"'client.authentication.k8s.io/v1alpha1'","installHint":">-\n        Ask the platform team\n        for the authenticator.","extensions":"[ ]"}}}]
