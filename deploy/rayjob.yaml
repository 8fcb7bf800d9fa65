# One job on a cluster of its own, with KubeRay. See docs/cluster.md. It has not been run.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: lexray-label
spec:
  entrypoint: python -m jobs label s3://my-bucket/judgments --out s3://my-bucket/lexray/labelled
  shutdownAfterJobFinishes: true
  backoffLimit: 2 # a new attempt goes on from the finished shards
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: { mode: token }
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams: { num-cpus: "0" }
      template:
        spec:
          serviceAccountName: lexray # one that may use the bucket
          containers:
            - name: head
              image: my-registry/lexray:0.1.0 # from deploy/Dockerfile
              resources:
                limits: { cpu: "2", memory: 8Gi }
    workerGroupSpecs:
      - groupName: cpu
        replicas: 1
        minReplicas: 1
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: lexray
            containers:
              - name: worker
                image: my-registry/lexray:0.1.0
                resources:
                  limits: { cpu: "8", memory: 16Gi }
