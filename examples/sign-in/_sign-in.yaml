inputs:
  user:
steps:
  - type: {into: Email, text: "${user}"}
  - type: {into: Password, secret: demo-password, submit: true}
