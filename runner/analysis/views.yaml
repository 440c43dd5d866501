# Describes the SQL views. `make manual` writes docs/reference.md from this file and the views themselves.
# A key under `columns` names one column or several, and may use `*`.

shared:
  run: The run's id.
  position: The cell's place in its run. Join views on `run` and `position`.
  point: One combination of settings in its run. The trials of that combination share it.
  cell: The id of the stored result. Runs that reuse a result share it, and so do two labels with the same settings.
  label: The arm with all its overrides. An absolute path is shortened to its end.
  name: The arm with only the overrides that vary within the run. It is `arm_label` followed by `setting`.
  arm_label, setting: The part of `name` for the arm and its slots, and the part for everything else.
  corpus, task, arm, retriever, render, memory, history, compress, tools, tokenizer, cache, model, launcher: >-
    The option that was chosen in each group. In the views of an audit, `model` is the logged model's name.
  trial, k, budget: The trial's number, and those two settings.
  item: The id of one question or task.
  simulated: True if no real model answered, and NULL if no model was used at all.

public:
  results:
    row: one item in one cell, with a column for each metric
    columns:
      cluster: Items that are not independent share a cluster.
      tags: The task's labels for the item, read as `tags['kind']`.
      status, error: "`ok`, `empty`, `degraded`, `error`, `timeout`, `parse_failure` or `unsupported`, and the reason."
      gold, ranked: The right documents, and the documents that the arm returned, best first.
      gold_spans, hits: The same two, with line numbers.
      gold_symbols, found_symbols: For `task=calls`, the right symbols and those that the arm named.
      memories: What a memory recalled. The `memories` view is easier to query.
  summary:
    row: one cell, with the mean of each metric. Its costs to the machine are explained under `cells`
    columns:
      items, clusters, errors, unsupported: How many items and clusters it has, and how many items failed or were declined.
      "*_low, *_high": The 95% interval of the mean, for the main metrics and your own.
      "*_p50*, *_p95*, *_p99*": The median and higher percentiles of `context_tokens` and of the timings.
      total_tokens, tokens_per_hit: All the tokens delivered, and that total divided by the items whose first document was right.
      "*_per_kilotoken": Points of `acc_at_1` or `recall_at_10` for each 1,000 tokens delivered.
      signal_share: The share of all tokens that went to items whose first document was right.
  cells:
    row: one cell, with what it ran on and what it cost the machine
    columns:
      status, reason: "`ok`, `failed`, `unavailable`, `not_applicable` or `damaged`, and the reason."
      reused: True if this run took the stored result, and did not measure again.
      outcomes, first_problem: The number of items with each status, and the first item that went wrong.
      key: The hash of everything that can change the result.
      result_digest: The hash of the results without timings. Equal digests mean equal results.
      corpus_digest, items_digest, tokenizer_digest: The hashes of the inputs.
      gold_method: Where the right answers came from.
      corpus_documents, corpus_bytes, corpus_lines, languages, skipped: The size of the corpus's first snapshot, and its skipped files by reason.
      snapshots: How many versions of the corpus the items were asked on.
      startup_ms, index_ms, load_ms, wall_ms: The time to start the arm, to build its index, to load that, and to run the whole cell.
      cpu_ms, peak_memory_mb, index_bytes: The processor time and memory of the arm's processes, and the size of its saved index.
      restarts: How often the arm was started again after a crash or a timeout.
      schema_tokens, instruction_tokens, opening_tokens, fixed_tokens: What an outside tool adds to every request, as schemas, instructions and opening calls, and their sum.
      files_written, footprint, disk_bytes: How many files an outside tool wrote, the first fifty names, and their size.
      own_nodes: The size of its index as the tool itself reports it. It decides nothing.
      tool_version, pinned: The outside tool's installed version, and the one that its declaration was written for.
      deviation, engine: How the tool's set-up differs from its default, and the engine under it, such as ctags.
      pointer_replies: How many of its replies gave locations and no code.
      tokens_estimated: True if the tokenizer only estimates, as `chars4` does.
      contended: True if other cells ran at the same time, or it ran on a cluster. Its timings then decide no verdict.
      trivial: True if `k` covers more than half the corpus, so that any arm would find the answer.
  verdicts:
    row: one candidate, judged against its baseline
    columns:
      verdict, reason: "`win`, `no_gain`, `quality_loss`, `inconclusive` or `not_comparable`, and why."
      saving, unit: The share of the baseline's cost that is saved, and whether that cost is in `usd` or `tokens`.
      checks: For each metric that was checked, its threshold, gain, bounds and outcome.
      rescued, rescued_items, hurt, hurt_items: The items that only the candidate got right, and those that only the baseline did.
      hit_metric: The metric that decides "right" there, by a score of 0.5 or more.
      items_needed: About how many items would settle an inconclusive verdict.
      break_even: How many lookups a task needs before the saving covers the tool's fixed tokens. NULL is never.
      alpha: The chance of a false win that this candidate was allowed.
      trivial: True if the task is too easy to tell arms apart.
      caveats: The remarks that end the reason, each with a `kind`.
  arm_costs:
    row: what one item costs an arm, as verdicts count it. Trials are averaged, so join it on `run` and `point`
    columns:
      charged_*: The cost in dollars and in tokens, each with its interval.
      money_metric: Which metric the dollars come from.
      fixed_tokens_per_item: The item's share of the tool's schemas and instructions.
      fallback_tokens: The charge for misses, after which the agent would have to go on looking.
      broken: Why the arm's set-up is broken, if it is.
  costs:
    row: one cell's cost at one of the spec's prices
    columns:
      priced_as: The model whose price applies. Unless the arm used that model, nothing counts as cached.
  forecast:
    row: one candidate's saving in dollars
    columns:
      basis: "`replayed` from logs, or `extrapolated` from another search task."
      logged_usd, baseline_usd: The bill in the logs, and the baseline's replay of it.
      saving_*: The saving in dollars and as a share of the baseline's bill, with the verdict's bounds. Below 0, it costs more.
      ceiling_share: The share that a perfect tool of this kind would save.
      days, usd_per_month: The days that the logs cover, and the saving for 30 days. NULL without times, or if `limit` left logs out.
      break_even_requests: How many more requests in each conversation would erase the saving.
      schemas_usd, break_even_adoption: What the tool's schemas cost, and the share of lookups that must use the tool to pay for them.
      outdated_share: The share of lookups left out because the code has changed since.
      tool_tokens_saved: The fall in the tokens of tool results, over every request that carried them.
      read_backs, summaries: The requests that the replay added, to fetch a hidden result or to write a summary.
  replays:
    row: one arm in a replay of logs, baselines included
    columns:
      logged_usd, replayed_usd: The bill in the logs, and the bill with this arm.
      tool_tokens: The tokens of tool results, over every request that carried them.
      unpriced: The models that have no price.
  requests:
    row: one request to a model. `est_` columns are ctxbench's count, and `billed_` columns are the provider's, or NULL
    columns:
      turn, step, is_first: Its place in the conversation. `is_first` marks a turn's first main request. `item` is NULL for a request that built an index.
      purpose: "`main`, `extract` or `embed`. A replay also has `read_back`, `summary`, `advisor`, `compaction`, `abandoned` and `remainder`."
      status: >-
        `ok`; `overflow` or `refused` (rejected, and free); `interrupted` or `failed`; `replayed` (counted, not sent);
        or, for a reply that was cut short, `output_limit`, `declined`, `filtered`, `window_full` or `incomplete`.
      messages, offered, called: The number of messages, and the names of the tools offered and called.
      est_system, est_schemas, est_instructions, est_user, est_history, est_context, est_tool_calls, est_tool_results: >-
        The parts of the prompt. `est_history` is the model's earlier words, and the user's from earlier turns.
      est_input, est_output, est_total: The whole prompt, the reply, and both.
      billed_input, billed_cache_read, billed_cache_write, billed_prompt: The prompt's tokens that were uncached, read from the cache and written to it, and their sum.
      billed_output, billed_total: The reply, and everything.
      billed_cache_write_1h, billed_reasoning: The part of the cache write that lasts an hour, and the part of the output that was reasoning.
      cost_usd, est_cost_usd: The price of the billed tokens, and of ctxbench's count with nothing cached.
      est_cache_*, est_cached_usd, priced_as: The reads, writes and price under a simulated cache, and the model whose prices apply.
      model_name, served_model, tier: The model asked for, the one that answered, and the service tier (NULL is standard).
      resumed: True if an earlier, interrupted command paid for it.
      recalled: The turns that a history policy brought back.
      logged_*: For a replayed request, its prompt tokens and dollars in the log, and the prices that those imply.
  bill:
    row: one cell that used a model, with the totals of its `requests`. A total is NULL if any part of it is unknown
    columns:
      "*first_request*": The prompts of each turn's first request.
      "*main*, *extract*, *embed*": The requests with that `purpose`.
      without_usage: How many requests came back with no token counts.
  adoption:
    row: one tool in one cell
    columns:
      items, calls, rate: How many items offered the tool, how often it was called, and the share of those items that called it.
  contexts:
    row: the text that was delivered for one item
    columns:
      text, characters: Its first 24,000 characters, and its full length.
      gold_ranges: The start and end offsets of the parts that counted as evidence.
  replies:
    row: one call to an outside tool
  messages:
    row: one message of a conversation
    columns:
      calls, call_id: The tool calls that it makes, or the call that it answers.
  turns:
    row: one turn of a conversation
    columns:
      recalled: The earlier turns that the history policy brought back.
      passed: Whether a scenario's check passed after it.
  histories:
    row: what the history policy did in one item's last request
    columns:
      events, included, dropped_*: How many messages the history had, how many were sent, and why the others were dropped.
      artifacts, compaction: How many results were stored aside, and their bytes divided by those of their summaries.
      budget_use: The share of the budget that was used.
      prompt_tokens, plain_tokens: The prompt's size, and its size with the whole history and the same schemas.
      triples, terms, communities, marked_revoked: For `history=graph`, the size of its graph, and the facts that it marked as withdrawn.
      quarantined: How many of the model's extractions could not be used.
      facts: A map of all these figures, and any from your own policy.
  memories:
    row: one memory that was shown to the agent
    columns:
      channel: "`episode` or `skill`."
      documents, episodes: The documents that it recommends, and the earlier tasks that it comes from.
      names_gold: True if one of those documents is a right answer.
  rescues:
    row: one item that an arm with a memory rescued, with the most similar memory that named a right answer
  trajectories:
    row: one logged conversation, in an audit or in `compare`. A subagent has its own row
    columns:
      trajectory, parent: Its id, and that of the conversation that started it. Join the views below on `cell` and `trajectory`.
      cost_usd: The cost of the requests that have a price. NULL if none has.
      without_usage, without_price: How many requests have no token counts, or no price.
      is_apportioned: True if the log has only totals, which were shared out among its requests.
      "*_ceiling_usd": The most that a perfect search tool, compressor or history policy could save.
      mcp_loaded, mcp_called: The MCP servers that were loaded, and those that were used.
  spend:
    row: what one source of tokens, such as file reads, and one tool cost in a logged conversation
    columns:
      tokens, results: The size of that text, and the number of tool results in it.
      prompt_tokens: Its tokens over every request that carried it.
      later_usd: The part of `usd` that came after the first request that carried it.
  cache_misses:
    row: one logged request that could not read its prompt from the cache
    columns:
      starts_turn, idle_seconds, sent: Whether it began a turn, the pause before it, and its time.
  daily_spend:
    row: one model on one day (UTC) of a logged conversation
  tool_results:
    row: one of a logged conversation's ten most expensive tool results, or a repeated read
    columns:
      target: The file or command.
      tokens, prompt_tokens: Its size, and its tokens over every request that carried it.
  what_if:
    row: one built-in change that an audit tried on a sampled conversation
    columns:
      baseline_usd, usd: The cost without the change, and with it.
      lines_lost, scored_turns: The mean share of needed lines that were lost, and the number of turns in that mean.
  differences:
    row: one metric of a candidate in `compare`, on the tasks that it shares with its baseline
    columns:
      metric: A metric's name, or the dollars of one source, such as `spend.read`.
      difference*: "`mean` minus `baseline_mean`, with a 95% interval by Student's t."
  unpaired:
    row: one task in `compare` that only one of two arms ran
    columns:
      only_in: "`baseline` or `candidate`."

# These may change in any release.
internal:
  - arms
  - charges
  - extrapolated_forecast
  - forecast_pairs
  - intervals
  - item_costs
  - item_counts
  - item_scores
  - ledger
  - log_totals
  - lookup_forecast
  - metric_means
  - replay_forecast
