apiVersion: v1
kind: Service
metadata:
  name: gatehouse
spec:
  selector: {app.kubernetes.io/name: gatehouse}
  ports:
    - {name: http, port: 80, targetPort: http}
---
# Headless, so that Prometheus finds each replica by DNS, an unready one too.
apiVersion: v1
kind: Service
metadata:
  name: gatehouse-metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: gatehouse}
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: gatehouse
spec:
  tls:
    - hosts: [gatehouse.example.com]
      secretName: gatehouse-tls
  rules:
    - host: gatehouse.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: gatehouse
                port: {name: http}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gatehouse
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: gatehouse}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: http}]
    - ports: [{port: metrics}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
