FROM scratch
COPY root/ /
# As in rancher/k3s: no EXPOSE, no HEALTHCHECK, four anonymous volumes, and `agent` by default.
VOLUME /var/lib/kubelet /var/lib/rancher/k3s /var/lib/cni /var/log
ENV PATH=/bin
ENTRYPOINT ["/bin/k3s"]
CMD ["agent"]
