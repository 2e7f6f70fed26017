apiVersion: kubeupgrade.heathcliff.eu/v1alpha3
kind: KubeUpgradePlan
metadata:
  name: night
spec:
  kubernetesVersion: v1.34.1
  upgraded:
    fleetlockUrl: https://fleetlock.example
  groups:
    control-plane:
      labels: { pool: control }
    apps:
      labels: { pool: apps }
      dependsOn: [control-plane]
    gpu:
      labels: { pool: gpu }
      dependsOn: [control-plane]
    storage:
      labels: { pool: storage }
      dependsOn: [apps, gpu]
