# yaml-language-server: $schema=.simlab/config.schema.json
# Defaults for this folder. A command-line option or a task's own key wins over them.

on: virtual          # Or apple, apple:iPhone 17:26.0, docker, or the URL of a running WDA.
# agent: script      # Or a model, such as anthropic:MODEL, to work from each task's goal.
# jobs: 4            # Sessions at a time.
# retries: 1         # A pass after a failure is reported as flaky.

# timeout: 5         # Seconds that a step or check waits for a slow app.
# risky: refuse      # Refuse every action that is not known to be harmless.
# redact: [phone]    # Hide more than cards and email addresses: presets or patterns.
# interruptions:     # What may come up at any moment, and what to do about it.
#   - {when: Not Now, then: {alert: Not Now}}
