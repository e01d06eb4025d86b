# litellm --config litellm.yaml, beside: cled serve --check-only
model_list:
  - model_name: m
    litellm_params: {model: openai/m, api_base: "http://127.0.0.1:8000/v1", api_key: none}

guardrails:
  - guardrail_name: cled
    litellm_params:
      guardrail: generic_guardrail_api
      mode: post_call
      default_on: true
      api_base: http://127.0.0.1:8484
      # If cled is down, answers pass.
      fail_on_error: false
      unreachable_fallback: fail_open
