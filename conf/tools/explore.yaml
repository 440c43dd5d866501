# List, grep and read, with no context handed over.
_target_: runner.agent.offer.Offer
offer: [list, grep, read]
inject: false
