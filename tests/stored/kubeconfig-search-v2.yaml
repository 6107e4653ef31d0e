apiVersion: v1
kind: Config
clusters:
- name: arn:aws:eks:eu-west-1:100000000000:cluster/a
  cluster:
    certificate-authority-data: Q0E=
    server: https://a.eu-west-1.0.example
- name: arn:aws:eks:eu-west-1:100000000001:cluster/b
  cluster:
    certificate-authority-data: Q0E=
    server: https://b.eu-west-1.1.example
contexts:
- name: a
  context:
    cluster: arn:aws:eks:eu-west-1:100000000000:cluster/a
    user: arn:aws:eks:eu-west-1:100000000000:cluster/a
    extensions:
    - name: ekstoken/search
      extension:
        version: 2
        command: "kubeconfig add --all --alias '{name}' --regions eu-west-1 --sso-session work --sso-role Dev"
        cluster: arn:aws:eks:eu-west-1:100000000000:cluster/a
        user: arn:aws:eks:eu-west-1:100000000000:cluster/a
- name: b
  context:
    cluster: arn:aws:eks:eu-west-1:100000000001:cluster/b
    user: arn:aws:eks:eu-west-1:100000000001:cluster/b
    extensions:
    - name: ekstoken/search
      extension:
        version: 2
        command: "kubeconfig add --all --alias '{name}' --regions eu-west-1 --sso-session work --sso-role Dev"
        cluster: arn:aws:eks:eu-west-1:100000000001:cluster/b
        user: arn:aws:eks:eu-west-1:100000000001:cluster/b
users:
- name: arn:aws:eks:eu-west-1:100000000000:cluster/a
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: ekstoken
      args:
      - token
      - --cluster-name
      - a
      - --region
      - eu-west-1
      - --sso-session
      - work
      - --sso-role
      - Dev
      - --account
      - "100000000000"
      installHint: "Install ekstoken and put it on PATH. It signs in to this EKS cluster."
- name: arn:aws:eks:eu-west-1:100000000001:cluster/b
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: ekstoken
      args:
      - token
      - --cluster-name
      - b
      - --region
      - eu-west-1
      - --sso-session
      - work
      - --sso-role
      - Dev
      - --account
      - "100000000001"
      installHint: "Install ekstoken and put it on PATH. It signs in to this EKS cluster."
current-context: a
