"""What tracing libraries call the facts of a model call. Libraries mix these, so every row applies to every span."""

from typing import Literal, NamedTuple, TypeAlias

# call: of a model. step: an agent, a tool or a workflow. echo: it only repeats or adds up other spans' usage.
Role: TypeAlias = Literal["call", "step", "echo"]


class Vocabulary(NamedTuple):
    """Each field lists attributes, or values of the `kind` attribute, with spaces between them."""

    kind: str = ""
    calls: str = ""
    steps: str = ""
    echoes: str = ""

    model: str = ""
    provider: str = ""
    host: str = ""
    response: str = ""
    input: str = ""
    output: str = ""
    cache_read: str = ""
    cache_write: str = ""
    reasoning: str = ""
    total: str = ""
    cost: str = ""  # in US dollars


VOCABULARIES = {
    "OpenTelemetry": Vocabulary(
        kind="gen_ai.operation.name",
        calls="chat text_completion generate_content embeddings",
        steps="invoke_agent create_agent execute_tool invoke_workflow",
        model="gen_ai.response.model gen_ai.request.model",
        provider="gen_ai.provider.name gen_ai.system",
        host="server.address",
        response="gen_ai.response.id",
        input="gen_ai.usage.input_tokens gen_ai.usage.prompt_tokens",
        output="gen_ai.usage.output_tokens gen_ai.usage.completion_tokens",
        cache_read="gen_ai.usage.cache_read.input_tokens",
        cache_write="gen_ai.usage.cache_write.input_tokens gen_ai.usage.cache_creation.input_tokens",
        reasoning="gen_ai.usage.reasoning.output_tokens",
        cost="gen_ai.usage.cost",  # Widely written, though no part of the conventions.
    ),
    "OpenInference": Vocabulary(
        kind="openinference.span.kind",
        calls="llm embedding",
        steps="agent tool retriever",
        echoes="chain prompt",
        model="llm.model_name embedding.model_name",
        provider="llm.provider",
        input="llm.token_count.prompt",
        output="llm.token_count.completion",
        cache_read="llm.token_count.prompt_details.cache_read",
        cache_write="llm.token_count.prompt_details.cache_write",
        reasoning="llm.token_count.completion_details.reasoning",
        total="llm.token_count.total",
        cost="llm.cost.total",
    ),
    "OpenLLMetry": Vocabulary(
        kind="llm.request.type",
        calls="chat completion embedding",
        host="gen_ai.openai.api_base",
        cache_read="gen_ai.usage.cache_read_input_tokens",
        cache_write="gen_ai.usage.cache_creation_input_tokens",
        reasoning="gen_ai.usage.reasoning_tokens llm.usage.reasoning_tokens",
        total="gen_ai.usage.total_tokens llm.usage.total_tokens",
    ),
    "OpenLLMetry's workflows": Vocabulary(kind="traceloop.span.kind", steps="workflow task agent tool"),
    "Vercel AI": Vocabulary(
        kind="ai.operationId",
        calls="ai.generateText.doGenerate ai.streamText.doStream ai.generateObject.doGenerate "
        "ai.streamObject.doStream ai.embed.doEmbed ai.embedMany.doEmbed",
        steps="ai.toolCall",
        echoes="ai.generateText ai.streamText ai.generateObject ai.streamObject ai.embed ai.embedMany",
        model="ai.response.model ai.model.id",
        provider="ai.model.provider",
        response="ai.response.id",
        input="ai.usage.inputTokens ai.usage.promptTokens ai.usage.tokens",
        output="ai.usage.outputTokens ai.usage.completionTokens",
        cache_read="ai.usage.inputTokenDetails.cacheReadTokens ai.usage.cachedInputTokens",
        cache_write="ai.usage.inputTokenDetails.cacheWriteTokens",
        reasoning="ai.usage.outputTokenDetails.reasoningTokens ai.usage.reasoningTokens",
        total="ai.usage.totalTokens",
    ),
    "Mastra": Vocabulary(cache_read="gen_ai.usage.cached_input_tokens", cache_write="gen_ai.usage.cache_write_tokens"),
    "Strands": Vocabulary(cache_write="gen_ai.usage.cache_write_input_tokens"),
    "LangSmith": Vocabulary(
        kind="langsmith.span.kind",
        calls="llm embedding",
        steps="tool retriever",
        echoes="chain prompt parser",  # Any run that passes a model's answer on has its usage too.
        provider="langsmith.metadata.ls_provider",
        cache_read="gen_ai.usage.input_token_details.cache_read",
        cache_write="gen_ai.usage.input_token_details.cache_creation",
    ),
    "Pydantic AI": Vocabulary(
        cache_read="gen_ai.usage.details.cache_read_tokens",
        cache_write="gen_ai.usage.details.cache_write_tokens",
        cost="operation.cost",
    ),
    "Sentry": Vocabulary(
        cache_read="gen_ai.usage.input_tokens.cached",
        cache_write="gen_ai.usage.input_tokens.cache_write",
        reasoning="gen_ai.usage.output_tokens.reasoning",
        cost="gen_ai.cost.total_tokens",
    ),
    ".NET": Vocabulary(
        input="gen_ai.response.input_tokens gen_ai.response.prompt_tokens",
        output="gen_ai.response.output_tokens gen_ai.response.completion_tokens",
    ),
}

# For each field, its attributes in the order in which they are tried.
NAMES = {
    field: [name for row in VOCABULARIES.values() for name in getattr(row, field).split()]
    for field in Vocabulary._fields
    if field not in ("calls", "steps", "echoes")
}


def _roles(row: Vocabulary) -> dict[str, Role]:
    listed: dict[Role, str] = {"call": row.calls, "step": row.steps, "echo": row.echoes}
    return {value: role for role, values in listed.items() for value in values.lower().split()}


# By the attribute, then by its value in lower case.
ROLES = {row.kind: _roles(row) for row in VOCABULARIES.values() if row.kind}
