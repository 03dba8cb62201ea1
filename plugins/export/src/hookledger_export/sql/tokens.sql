-- Tokens and estimated cost by model. Input includes cache reads and writes. NULL is not known,
-- and is not zero. `unpriced` counts the records that the cost leaves out.
SELECT
    coalesce(u.model, 'unknown') AS name,
    sum(u.input_tokens) AS input_tokens,
    sum(u.output_tokens) AS output_tokens,
    sum(u.cache_read_tokens) AS cache_read_tokens,
    sum(u.cache_write_tokens) AS cache_write_tokens,
    sum(u.cost_usd) AS cost_usd,
    count(*) - count(u.cost_usd) AS unpriced
FROM usage AS u
GROUP BY 1
ORDER BY 2 DESC, 1
