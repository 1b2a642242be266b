import torch


def causal_attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, scale: float) -> torch.Tensor:
    attention = torch.nn.functional.scaled_dot_product_attention
    return attention(q.double(), k.double(), v.double(), is_causal=True, scale=scale)
