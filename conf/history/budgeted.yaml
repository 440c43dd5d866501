# Drops sensitive, repeated and old messages, shortens large results, and then fills the budget.
_target_: runner.adapters.history.budgeted.Budgeted
# The share of the budget for a turn's first request (route), a request after a tool result (interpret), and a probe
# (answer).
phases: {route: 0.75, interpret: 1.0, answer: 1.0}
firewall: 500   # A tool result with more tokens becomes a short extract that can be read back. null is never.
duplicate: 0.8   # If two messages share this much of their word pairs, the older one is dropped.
expire: 10   # Calls and results are dropped after this many turns. null also turns expire_steps off.
expire_steps: 20   # Calls and results are dropped after this many more steps of their turn. null is never.
batch: 5   # Old steps leave this many at a time, so the prompt stays cached in between.
withhold: [confidential, restricted]   # Messages whose sensitivity label is one of these are dropped.
# Regular expressions for text to mask, such as API keys.
redact: ['\b(?:sk|ghp|xox[bp])[-_][\w-]{16,}', '\bAKIA[0-9A-Z]{16}\b']
