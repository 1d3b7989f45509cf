# Keep request headers and paths out of the controller's log: Mcp-Name and links can hold a capability.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: taskworld
spec:
  tls:
    - hosts: [taskworld.example.com]
      secretName: taskworld-tls
  rules:
    - host: taskworld.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: taskworld
                port: {name: http}
