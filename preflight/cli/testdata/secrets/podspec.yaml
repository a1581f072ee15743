{
  initContainers: [{name: init, image: a, command: [sh, -c, "login SECRET"]}],
  ephemeralContainers: [{name: debug, image: a, args: [SECRET]}],
  containers: [{
    name: kube-apiserver, image: a,
    command: [sh, -c, "kube-apiserver --oidc-client-secret=SECRET --token SECRET"],
    args: [--password=SECRET, --token, SECRET, "--etcd-servers=https://root:SECRET@etcd:2379", --cloud-provider=SECRET],
    env: [{name: PASSWORD, value: SECRET}],
    livenessProbe: {httpGet: {port: 80, path: "/?key=SECRET", httpHeaders: [{name: Authorization, value: SECRET}]}},
    readinessProbe: {exec: {command: [ping, SECRET]}},
    lifecycle: {preStop: {exec: {command: [stop, SECRET]}}},
    securityContext: {windowsOptions: {gmsaCredentialSpec: SECRET}}
  }],
  volumes: [
    {name: a, csi: {driver: d, volumeAttributes: {key: SECRET}}},
    {name: b, flexVolume: {driver: d, options: {password: SECRET}}},
    {name: c, gitRepo: {repository: "https://git:SECRET@example.test/a"}},
    {name: d, ephemeral: {volumeClaimTemplate: {metadata: {annotations: {key: SECRET}}, spec: {}}}}
  ]
}
