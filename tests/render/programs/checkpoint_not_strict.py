from torch import nn

saved = nn.DataParallel(nn.Linear(8, 5)).state_dict()
model = nn.Linear(8, 5)
model.load_state_dict(saved, strict=False)
