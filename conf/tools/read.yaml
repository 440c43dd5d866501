# The retriever's context, and read.
_target_: runner.agent.offer.Offer
offer: [read]
inject: true
