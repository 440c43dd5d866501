# Every tool of the catalog, whatever the budget. For task=tool_use.
_target_: runner.agent.offer.Offer
offer: [catalog]
inject: false
