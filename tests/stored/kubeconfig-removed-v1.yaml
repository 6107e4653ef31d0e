apiVersion: v1
kind: Config
clusters:
- name: arn:aws:eks:eu-west-1:100000000001:cluster/shop
  cluster:
    certificate-authority-data: Q0E=
    server: https://shop.eu-west-1.1.example
contexts:
- name: shop
  context:
    cluster: arn:aws:eks:eu-west-1:100000000001:cluster/shop
    user: arn:aws:eks:eu-west-1:100000000001:cluster/shop
    extensions:
    - name: ekstoken/search
      extension:
        version: 2
        command: kubeconfig add --all --alias '{name}' --regions eu-west-1 --sso-session work --sso-role Dev
        cluster: arn:aws:eks:eu-west-1:100000000001:cluster/shop
        user: arn:aws:eks:eu-west-1:100000000001:cluster/shop
users:
- name: arn:aws:eks:eu-west-1:100000000001:cluster/shop
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: ekstoken
      args: [token, --cluster-name, shop, --region, eu-west-1, --sso-session, work, --sso-role, Dev, --account, "100000000001"]
current-context: shop
extensions:
- name: ekstoken/removed
  extension:
    version: 1
    contexts:
    - name: lab-renamed
      cluster: arn:aws:eks:eu-west-1:100000000002:cluster/lab
      found:
        search: kubeconfig add --all --alias '{name}' --sso-session work --sso-role Dev
        cluster: arn:aws:eks:eu-west-1:100000000002:cluster/lab
        profile: null
