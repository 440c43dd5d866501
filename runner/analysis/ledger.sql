-- The views of the ledger. Money comes from request_costs, which is worked out whenever results are opened.

-- A sum with a part missing is no total.
CREATE MACRO whole(part) AS if(count(part) = count(*), coalesce(sum(part), 0), NULL);

CREATE VIEW ledger AS
SELECT
    p.run, p.point, p.position, r.*,
    est_system + est_schemas + est_instructions + est_user + est_history + est_context + est_tool_calls
        + est_tool_results AS est_input,
    est_input + est_output AS est_total,
    billed_input + billed_cache_read + billed_cache_write AS billed_prompt,
    billed_prompt + billed_output AS billed_total,
    r.purpose = 'main' AND r.turn NOT LIKE '% (continued)' AND r.step = min(r.step) FILTER (r.purpose = 'main')
        OVER (PARTITION BY p.run, p.position, r.item, r.turn) AS is_first,
    c.cost_usd, c.est_cost_usd, c.est_cached_usd
FROM pins AS p
JOIN request_rows AS r USING (cell)
LEFT JOIN request_costs AS c
    ON c.run = p.run AND c.cell = r.cell AND c.item IS NOT DISTINCT FROM r.item AND c.step = r.step;

CREATE VIEW requests AS
SELECT
    p.run, p.cell, p.label, p.name, p.arm_label, p.setting,
    p.corpus, p.task, p.arm, p.retriever, p.render, p.memory, p.history, p.tools,
    p.tokenizer, p.cache, p.model, p.launcher, p.trial,
    l.* EXCLUDE (run, cell, point, position), p.point, p.position
FROM pins AS p JOIN ledger AS l USING (run, position)
ORDER BY p.run, p.position, l.item NULLS FIRST, l.step;

-- A provider charges nothing for a request that it refuses, or is never sent.
CREATE VIEW charges AS
SELECT * REPLACE (
    if(is_free, 0, billed_input) AS billed_input,
    if(is_free, 0, billed_cache_read) AS billed_cache_read,
    if(is_free, 0, billed_cache_write) AS billed_cache_write,
    if(is_free, 0, billed_output) AS billed_output,
    if(is_free, 0, billed_prompt) AS billed_prompt,
    if(is_free, 0, billed_total) AS billed_total,
    if(is_free AND est_cost_usd IS NOT NULL, 0, cost_usd) AS cost_usd
)
FROM (SELECT *, status IN ('overflow', 'refused', 'replayed') AND NOT simulated AS is_free FROM ledger);

CREATE VIEW item_costs AS
SELECT run, position, item, whole(cost_usd) AS cost_usd, whole(est_cached_usd) AS est_cached_usd
FROM charges
GROUP BY ALL;

CREATE MACRO share(part, is_counted) AS if(count(part) = count(*), coalesce(sum(part) FILTER (is_counted), 0), NULL);

CREATE VIEW bill AS
WITH totals AS (
    SELECT
        run,
        position,
        list(DISTINCT served_model ORDER BY served_model) FILTER (served_model IS NOT NULL) AS served_models,
        count(DISTINCT item) AS items,
        count(*) AS requests,
        count(*) FILTER (purpose = 'main') AS main_requests,
        count(*) FILTER (purpose = 'extract') AS extract_requests,
        count(*) FILTER (purpose = 'embed') AS embed_requests,
        count(*) FILTER (billed_total IS NULL) AS without_usage,
        count(*) FILTER (resumed) AS resumed,
        sum(retries) AS retries,
        share(est_input, is_first) AS est_first_request,
        share(est_total, purpose = 'main') AS est_main,
        share(est_total, purpose = 'extract') AS est_extract,
        share(est_total, purpose = 'embed') AS est_embed,
        whole(est_system) AS est_system,
        whole(est_schemas) AS est_schemas,
        whole(est_instructions) AS est_instructions,
        whole(est_user) AS est_user,
        whole(est_history) AS est_history,
        whole(est_context) AS est_context,
        whole(est_tool_calls) AS est_tool_calls,
        whole(est_tool_results) AS est_tool_results,
        whole(est_output) AS est_output,
        whole(est_total) AS est_total,
        whole(est_cost_usd) AS est_cost_usd,
        share(billed_prompt, is_first) AS billed_first_request,
        share(billed_total, purpose = 'main') AS billed_main,
        share(billed_total, purpose = 'extract') AS billed_extract,
        share(billed_total, purpose = 'embed') AS billed_embed,
        whole(billed_input) AS billed_input,
        whole(billed_cache_read) AS billed_cache_read,
        whole(billed_cache_write) AS billed_cache_write,
        whole(billed_output) AS billed_output,
        whole(billed_total) AS billed_total,
        share(cost_usd, is_first) AS first_request_usd,
        share(cost_usd, purpose = 'main') AS main_usd,
        share(cost_usd, purpose = 'extract') AS extract_usd,
        share(cost_usd, purpose = 'embed') AS embed_usd,
        whole(cost_usd) AS cost_usd,
        sum(est_cache_read) AS est_cache_read,
        sum(est_cache_write) AS est_cache_write,
        whole(est_cached_usd) AS est_cached_usd,
        list(DISTINCT priced_as ORDER BY priced_as) FILTER (priced_as IS NOT NULL) AS priced_as
    FROM charges
    GROUP BY run, position
)
SELECT
    p.run, p.cell, p.label, p.name, p.arm_label, p.setting,
    p.corpus, p.task, p.arm, p.retriever, p.render, p.memory, p.history, p.tools,
    p.tokenizer, p.cache, p.model, p.launcher, p.trial, p.status, p.simulated, p.provider, p.model_name,
    t.* EXCLUDE (run, position), p.point, p.position
FROM pins AS p JOIN totals AS t USING (run, position)
ORDER BY p.run, p.position;

-- Of the conversations that were offered a tool, the share that called it.
CREATE VIEW adoption AS
WITH offers AS (
    SELECT run, position, item, called, unnest(offered) AS tool FROM ledger WHERE purpose = 'main'
),
uses AS (
    SELECT run, position, tool, item, sum(len(list_filter(called, lambda name: name = tool))) AS calls
    FROM offers
    GROUP BY ALL
)
SELECT
    p.run, p.cell, p.label, p.name, p.arm, p.trial, p.simulated, u.tool,
    count(*) AS items,
    coalesce(sum(calls), 0) AS calls,
    avg((coalesce(calls, 0) > 0)::DOUBLE) AS rate,
    p.point, p.position
FROM pins AS p JOIN uses AS u USING (run, position)
GROUP BY ALL
ORDER BY p.run, p.position, u.tool;

CREATE VIEW messages AS
SELECT p.run, p.cell, p.label, p.name, p.arm, p.simulated, m.* EXCLUDE (cell), p.point, p.position
FROM pins AS p JOIN message_rows AS m USING (cell)
ORDER BY p.run, p.position, m.item, m.step;
