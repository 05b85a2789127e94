## Append samples of your project ##
resources:
- webapp_v1_guestbook.yaml
- webapp_v2_guestbook.yaml
# +kubebuilder:scaffold:manifestskustomizesamples
