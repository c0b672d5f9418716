# Chart values for a plugin that decrypts *.sops.yaml files. See docs/how-to/plugins.md.
plugins:
  sidecars:
    - name: sops
      # Any image that has sh and sops.
      image: registry.example.test/sops:3
      command: [/var/run/argocd/argocd-cmp-server]
      env:
        - { name: SOPS_AGE_KEY_FILE, value: /etc/sops/key.txt }
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: { drop: [ALL] }
      volumeMounts:
        - { name: var-files, mountPath: /var/run/argocd }
        - { name: plugins, mountPath: /home/argocd/cmp-server/plugins }
        - { name: sops-plugin, mountPath: /home/argocd/cmp-server/config }
        - { name: sops-key, mountPath: /etc/sops, readOnly: true }
        - { name: sops-tmp, mountPath: /tmp }
extraVolumes:
  - { name: sops-plugin, configMap: { name: sops-plugin } }
  - { name: sops-key, secret: { secretName: sops-key } }
  - { name: sops-tmp, emptyDir: {} }
