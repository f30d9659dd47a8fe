import pytest

from googlebotlike.policy.secrets import holds_secret, without_secrets

SECRET = """key Key api_key apiKey api-key-v2 hapikey access_key subscription-key user_key AWSAccessKeyId wskey
    token access_token jwt id_token_hint password user%5Bpassword%5D pw sig X-Amz-Signature X-Amz-Credential
    client_secret auth oauth_verifier PHPSESSID session"""
ORDINARY = """keyword keywords keys sort_key sortKey cache_key monkey author authority secretary passport
    compass design spin tokenizer code sid page q"""


@pytest.mark.parametrize("name", SECRET.split())
def test_a_parameter_named_like_a_credential_is_found_and_redacted(name):
    url = f"http://a.test/?a=1&{name}=x&b=2"
    assert holds_secret(url) and without_secrets(url) == url.replace("=x", "=REDACTED")


def test_ordinary_parameters_are_left_alone():
    url = "http://a.test/token/key?" + "&".join(f"{name}=blue-12" for name in ORDINARY.split())
    assert not holds_secret(url) and without_secrets(url) == url


@pytest.mark.parametrize(
    "parameter",
    ["appid=0a1b2c3d4e5f6a7b8c9d0e1f", "t=eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.x", "next=%2Fin%3Fkey%3Dx"],
)
def test_a_value_can_give_a_credential_away(parameter):
    url = f"http://a.test/?{parameter}"
    assert holds_secret(url) and without_secrets(url).endswith("=REDACTED")


@pytest.mark.parametrize(
    "body", ['{"jwt" : "x"}', '"{\\"key\\": 1}"', "<Password>x</Password>", 'name="pw"\r\n\r\nx']
)
def test_bodies_are_read_in_the_usual_formats(body):
    assert holds_secret(body)
