-- Counts and estimated cost. A resumed session has several generations, and counts once.
SELECT
    count(DISTINCT g.root_id) AS roots,
    count(DISTINCT CASE WHEN g.is_session THEN g.root_id || g.adapter || g.session_id END) AS sessions,
    coalesce(sum(g.turns), 0) AS turns,
    coalesce(sum(g.tool_calls), 0) AS tool_calls,
    coalesce(sum(g.failed_calls), 0) AS failed_calls,
    coalesce(sum(g.subagents), 0) AS subagents,
    coalesce(sum(g.waits), 0) AS waits,
    coalesce(sum(g.commands), 0) AS commands,
    coalesce(sum(g.compactions), 0) AS compactions,
    sum(g.cost_usd) AS cost_usd,
    count(CASE WHEN g.cost_state NOT IN ('observed', 'not_applicable') THEN 1 END) AS cost_short,
    count(CASE WHEN NOT g.usage_complete THEN 1 END) AS usage_short,
    count(CASE WHEN NOT g.complete THEN 1 END) AS rows_short
FROM generations AS g
