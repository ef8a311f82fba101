name: send-message
app: com.apple.MobileSMS
goal: Tell Ada Park "${text}"
inputs: {text: See you at noon}
steps:
  - tap: Ada Park
  - type: {into: Message, text: "${text}"}
  - tap: Send
check:
  - state: {rows: sent, where: {to: Ada Park, text: "${text}"}, count: 1, others: unchanged}
