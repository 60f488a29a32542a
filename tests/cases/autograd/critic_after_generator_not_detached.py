"""A small GAN for tide curves that trains its generator first, and then its critic on the same fakes."""
# kind: autograd
# outcome: raises
# mentions: fakes, detach
# check: not torch.equal(maker.weight, first_weights)
import torch
from torch import nn

torch.manual_seed(0)
maker, critic = nn.Linear(3, 6), nn.Linear(6, 1)
maker_optimizer = torch.optim.SGD(maker.parameters(), lr=0.1)
critic_optimizer = torch.optim.SGD(critic.parameters(), lr=0.1)
first_weights = maker.weight.detach().clone()
tides = torch.rand(8, 6)
for _ in range(3):
    fakes = maker(torch.randn(8, 3)).tanh()
    maker_optimizer.zero_grad()
    nn.functional.softplus(-critic(fakes)).mean().backward()
    maker_optimizer.step()

    critic_optimizer.zero_grad()
    on_fakes = nn.functional.softplus(critic(fakes)).mean()  # <- origin
    (on_fakes + nn.functional.softplus(-critic(tides)).mean()).backward()  # <- fails
    critic_optimizer.step()
