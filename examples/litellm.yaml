# With cled's Python package installed beside LiteLLM:  litellm --config litellm.yaml
model_list:
  - model_name: m
    litellm_params: {model: openai/m, api_base: "http://127.0.0.1:8000/v1", api_key: none}
  - model_name: m
    litellm_params: {model: openai/m, api_base: "http://127.0.0.1:8001/v1", api_key: none}

guardrails:
  - guardrail_name: cled
    litellm_params:
      guardrail: cled.litellm.Guardrail
      mode: post_call
      default_on: true
