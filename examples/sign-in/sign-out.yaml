# Shared steps and a secret:
#   SIMLAB_SECRET_DEMO_PASSWORD=correct-horse-battery simlab run examples/sign-in
name: sign-out
app: dev.simlab.signin
goal: Sign out
secrets: [demo-password]
setup:
  - use: _sign-in.yaml
    with: {user: ada@example.com}
  - wait: Signed in as
steps:
  - tap: Sign Out
judge: []  # Relaunch first: the account must stay signed out.
check:
  - visible: Password
  - absent: Signed in as
