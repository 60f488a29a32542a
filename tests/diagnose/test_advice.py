"""Somebody will follow a Fix sentence, so each is carried out here, and its result is checked."""

# ruff: noqa: E501  The table has one line for each case.

from typing import NamedTuple

import pytest
import replay
from scoring import CASES, case_files, read_case

from tensortrace.diagnose.engine.causes import CAUSES

FAMILIES = ("autograd", "checkpoint", "memory", "nonfinite", "training", "value")
HELPERS = """
def learns(*modules):
    return all(p.grad is not None and p.grad.isfinite().all() and p.grad.any() for m in modules for p in m.parameters())
def same(first, second):
    return all(a.equal(b) for a, b in zip(first.values(), second.values(), strict=True))
"""


class Advice(NamedTuple):
    case: str
    words: str
    """Of the Fix sentence."""
    changes: dict
    """What it tells one to write, by the text that this replaces."""
    check: str


def follow(case, words, check, *changes):
    return Advice(case, words, dict(each.split(" => ") for each in changes), check)


FORWARD = "actor_loss = -critic(torch.cat([s, actor(s)], 1)).mean()\n"
LOSS_G = "loss_g = bce(critic(fake), ones)\n"
WANTED = "wanted = rewards"
CODES = "torch.unique({}, return_inverse=True)[1]"

# fmt: off
ADVICE = [
    follow("actor_after_critic_step", "move the forward pass", "learns(actor)", f"{FORWARD}critic_loss => critic_loss", f"actor_loss.backward() => {FORWARD}actor_loss.backward()"),
    follow("gan_step_before_backward", "move the forward pass", "learns(generator)", f"{LOSS_G} => ", f"loss_g.backward() => {LOSS_G}loss_g.backward()"),
    follow("one_verdict_for_both_losses", "again below this line", "learns(generator)", "opt_d.step() => opt_d.step(); verdict = critic(fake)"),
    follow("step_comes_before_its_backward", "below the backward", "learns(model)", "optimizer.step()\n    optimizer.zero_grad() => optimizer.zero_grad()", "loss.backward() => loss.backward(); optimizer.step()"),
    follow("argmax_wrapped_in_variable", "a loss that takes scores", "learns(net)", ".argmax(1).float() => ", "mse_loss(predicted, torch.ones(5)) => cross_entropy(predicted, torch.ones(5).long())", "loss = Variable(loss, requires_grad=True) => "),
    follow("loss_from_argmax", "a loss that takes scores", "learns(model)", "mse_loss(predicted.float(), ratings.float()) => cross_entropy(model(x), ratings)"),
    follow("dice_on_threshold", "from logits.sigmoid()", "learns(net)", "(logits.sigmoid() > 0.5).float() => logits.sigmoid()"),
    follow("sample_not_rsample", "rsample()", "learns(policy)", ".sample() => .rsample()"),
    follow("collocation_without_grad", "requires_grad_() on points", "slope.any()", "rand(6, 1) => rand(6, 1).requires_grad_()"),
    follow("saliency_grad_none", "requires_grad_() on image", "saliency.any()", "rand(1, 6) => rand(1, 6).requires_grad_()"),
    follow("columns_normalised_in_place", "torch.cat", "learns(net) and out[:, :2].norm(dim=1).allclose(torch.ones(6))", "out[:, :2] /= length => out = torch.cat([out[:, :2] / length, out[:, 2:]], 1)"),
    follow("rollout_written_by_index", "in a list", "learns(step)", "torch.zeros(5, 2, 3) => [None] * 5", "path.square() => torch.stack(path).square()"),
    follow("sum_begins_as_the_input", "+ in place of +=", "learns(head)", "total += x => total = total + x"),
    follow("queries_scaled_in_place", "its clone()", "mixed.requires_grad", "q *= 6 => q = q.clone()\nq *= 6"),
    follow("deepcopy_with_activation", "keep only its .detach()", "learns(model)", "self.attention = self.score(x).softmax(-1) => attention = self.score(x).softmax(-1); self.attention = attention.detach()", "self.attention * x => attention * x"),
    follow("detached_before_frozen_critic", "leave out .detach()", "learns(generator)", ".detach() => "),
    follow("gan_generator_detached", "detach it for others", "learns(generator)", "4)).detach() => 4))", "critic(fake), zeros => critic(fake.detach()), zeros"),
    follow("grad_data_then_requires_grad", "leave out .data", "history[-1] < history[0] - 0.05", "scores.data => scores"),
    follow("grad_left_disabled", "torch.no_grad()", "learns(model)", "torch.set_grad_enabled(False)\n    return => with torch.no_grad(): return"),
    follow("q_values_from_acting_helper", "with gradients on", "learns(net)", "@torch.no_grad() => "),
    follow("grad_none_after_rebinding", ".detach().requires_grad_()", "w.any()", "w - 0.1 * w.grad => (w - 0.1 * w.grad).detach().requires_grad_()"),
    follow("gradient_for_a_slice", "for points itself", "slope.any()", "sum(), times) => sum(), points)"),
    follow("head_frozen_with_the_rest", "requires_grad_(True)", "learns(net[2])", "net[2].requires_grad = True => net[2].requires_grad_(True)"),
    follow("head_group_never_passed", "to the optimizer too", "len(optimizer.state) == 4", "[slow] => [slow, fast]"),
    follow("latent_scaled_after_creation", ".detach().requires_grad_()", "latent.is_leaf", "torch.randn(8, requires_grad=True) * 0.1 => (torch.randn(8, requires_grad=True) * 0.1).detach().requires_grad_()"),
    follow("linear_built_in_forward", "in __init__", "learns(net.out)", "(1, 2, 3) => (1, 2, 3); self.out = nn.Linear(12, 2)", "nn.Linear(x.size(1), 2) => self.out"),
    follow("loss_compares_labels_with_themselves", "prediction as its first", "learns(model)", "(y, y) => (prediction, y)"),
    follow("loss_rebuilt_to_require_grad", "PyTorch's operations", "learns(model)", "torch.tensor(error, requires_grad=True) => model(torch.randn(6, 4)).abs().mean() + model.bias.sum()"),
    follow("loss_through_numpy", "PyTorch's operations", "model.weight.grad.any()", ".detach().cpu().numpy() => ", "np.corrcoef(guessed, target.ravel()) => torch.stack([guessed, torch.tensor(target).float()]).corrcoef()", "torch.tensor(1 - score) => 1 - score"),
    follow("no_tensor_requires_grad", "requires_grad=True", "x.grad.tolist() == [7, 9]", "3.0]) => 3.0], requires_grad=True)"),
    follow("optimizer_of_the_first_fold", "the optimizer again", "optimizer.param_groups[0]['params'][0] is model.weight", "optimizer or torch => torch"),
    follow("outputs_buffer_requires_grad", "without requires_grad", "outputs.grad_fn", ", requires_grad=True => "),
    follow("penalty_frees_graph", "create_graph=True", "slope.grad_fn", "sum(), x) => sum(), x, create_graph=True)"),
    follow("two_heads_two_backwards", "retain_graph=True", "learns(trunk, classes, boxes)", "class_loss.backward() => class_loss.backward(retain_graph=True)"),
    follow("two_optimizers_share_a_fake", "detach fake", "learns(generator)", "loss = critic(fake) => loss = critic(fake.detach())"),
    follow("second_pass_reuses_output", "scores anew after the update", "learns(model)", "model.zero_grad() => model.zero_grad(); scores = model(x)"),
    follow("soft_target_with_gradients_on", "all of wanted under torch.no_grad()", "learns(critic, policy) and old_critic.weight.grad is None", f"{WANTED} => with torch.no_grad(): {WANTED}"),
    follow("ppo_old_log_probs", "under torch.no_grad()", "learns(policy)", "choice = Categorical(logits=policy(state)) => with torch.no_grad(): choice = Categorical(logits=policy(state))"),
    follow("running_loss_backward", "start the sum anew", "learns(model)", "total.backward() => total.backward(); total = 0"),
    follow("sigma_computed_in_init", "compute it in each step", "learns(model)", "x * self.scale => x * self.log_scale.exp()"),
    follow("state_in_attribute_retained", "detach self.hidden", "learns(model)", "1), self.hidden) => 1), self.hidden.detach())"),
    follow("step_with_no_backward", "backward() on loss", "learns(model)", "optimizer.step() => loss.backward(); optimizer.step()"),
    follow("activation_after_activation", "turn inplace off", "torch.autograd.grad(Decoder()(code := torch.ones(2, requires_grad=True)).sum(), code)", "Tanh(),\n            nn.ReLU(True) => Tanh(), nn.ReLU()"),
    follow("ckpt_head_has_other_class_count", "1000 outputs", "net.fc.out_features == 3 and net.conv1[0].weight.equal(first_filters)", "num_classes=n_species => num_classes=1000", "return net => net.fc = torch.nn.Linear(1024, n_species); return net"),
    follow("fewer_blocks", "the depth that it was saved with", "same(model.state_dict(), saved)", "Stack()\n => Stack(3)\n"),
    follow("head_renamed", "their saved names", "model.fc", "self.classifier => self.fc"),
    follow("head_was_replaced_for_training", "as it was saved", "same(model.state_dict(), trained.state_dict())", "model = build() => model = build(); model['fc'] = nn.Sequential(nn.Dropout(), nn.Linear(8, 3))"),
    follow("file_has_one_more_layer", "as it was saved", "model['norm']", '8), "fc": nn.Linear(8, 2)})\n => 8), "norm": nn.LayerNorm(8), "fc": nn.Linear(8, 2)})\n'),
    follow("optimizer_for_head_only", "the groups that it had", "optimizer.param_groups", "model[1].parameters => model.parameters"),
    follow("other_classes", "the sizes that it was saved with", "same(model.state_dict(), saved)", "Linear(4, 3) => Linear(4, 10)"),
    follow("other_width", "the sizes that it was saved with", "same(model.state_dict(), saved)", "build(8) => build(16)"),
    follow("part_was_parallel", 'take "module." out', "same(model.state_dict(), trained.state_dict())", "build().load => model = build(); model.load", "trained.state_dict() => {k.replace('module.', ''): v for k, v in trained.state_dict().items()}"),
    follow("state_used_as_model", "build the model", "not model.training", "model = torch.load(file) => model = nn.Linear(4, 2); model.load_state_dict(torch.load(file))"),
    follow("matrices_saved_as_in_by_out", "the square ones too", "model(torch.eye(4)).allclose(saved['0.weight'] @ saved['1.weight'], atol=1e-4)", "dict(saved) => dict({k: v.T if v.ndim == 2 else v for k, v in saved.items()})"),
    follow("table_saved_with_added_tokens", "resize_token_embeddings(32)", "model.get_input_embeddings().weight.equal(*tuned.values())", "from_pretrained(folder) => from_pretrained(folder); model.resize_token_embeddings(32)"),
    follow("column_minus_row", "squeeze the last dimension", "error.shape == target.shape", "prediction - => prediction.squeeze(-1) -"),
    follow("all_pairs_of_points", "in chunks", "distances.shape == (2,)", "(points[:, None] - points[None]).norm(dim=-1) => (points[:2, None] - points[None]).norm(dim=-1).amin(1)"),
    follow("frames_fill_the_memory", "keep less of each", "len(frames) == 100", "1024)[0]) => 1024)[0].clone())"),
    follow("adam_on_half_weights", "use bfloat16", "learns(model)", "model.half() => model.bfloat16()", "4).half() => 4).bfloat16()"),
    follow("bce_nan_in_table", "fill in", "learns(model)", "tensor(table => tensor(np.nan_to_num(table)"),
    follow("missing_value_in_one_sample", "fill in", "learns(model)", "numpy(table) => numpy(np.nan_to_num(table))"),
    follow("contrastive_exp_overflows", "log_softmax", "loss.isfinite() and encoder.weight.isfinite().all()", "torch.exp(z @ z.T / 0.07) => z @ z.T / 0.07", "torch.log(similarity.diagonal() / similarity.sum(1)) => similarity.log_softmax(1).diagonal()"),
    follow("cosine_just_above_one", "just inside -1 and 1", "torch.autograd.grad(angle, weight)[0].isfinite().all()", "acos(cosine) => acos(cosine.clamp(-1 + 1e-6, 1 - 1e-6))"),
    follow("episode_of_one_step", "skip this step", "learns(policy)", "returns = (returns - => if length > 1: returns = (returns -"),
    follow("learning_rate_too_high", "lower the learning rate", "loss < 10", "lr=0.01 => lr=1e-5"),
    follow("nan_log_of_zero_probability", "F.logsigmoid(-scores)", "1 < focal_loss(torch.tensor([200.0]), torch.tensor([False])) < 1000", "torch.log(p_right) => nn.functional.logsigmoid(torch.where(faulty, scores, -scores))"),
    follow("root_of_a_negative_number", "by rounding alone", "roots.isfinite().all()", ").sqrt() => ).clamp(min=1e-12).sqrt()"),
    follow("weights_never_filled", "xavier_uniform_", "weight.isfinite().all()", "torch.empty(4, 2) => nn.init.xavier_uniform_(torch.empty(4, 2))"),
    follow("where_hides_a_root", "before this step", "learns(model)", "out.sqrt() => torch.where(out > 0, out, 1.0).sqrt()"),
    follow("masked_scores_used_as_weights", "apply softmax", "mixed[0].allclose(x[0])", '"-inf")) => "-inf")).softmax(-1)'),
    follow("column_table_sized_by_max", "8 rows", "vectors.shape == (16, 4)", "int(codes[:, 1].max()) => 8"),
    follow("vocabulary_starts_at_one", "6 rows", "vectors.any(-1).all()", "len(vocabulary), 4 => 6, 4"),
    follow("context_cropped_along_batch", "the dimension of the sequence", "ids.shape == (1, 13)", "ids[-8:] => ids[:, -8:]"),
    follow("generation_outgrows_positions", "[:, -8:]", "ids.shape == (1, 13)", "model(ids) => model(ids[:, -8:])"),
    follow("gpt2_text_too_long", "at most 16", "loss.isfinite()", "(1, 20)) => (1, 20))[:, :16]"),
    follow("head_smaller_than_classes", "12 outputs", "learns(model[2])", "Linear(8, 10) => Linear(8, 12)"),
    follow("head_scores_more_ids_than_table", "10 outputs", "ids.max() < 10", "Linear(4, 20) => Linear(4, 10)"),
    follow("index_mask_holds_grey_levels", "(mask > 0).long()", "masks.unique().tolist() == [0, 1]", "slide, mask\n => slide, (mask > 0).long()\n"),
    follow("one_mask_among_many_is_white", "(mask > 0).long()", "masks.eq(masks[0]).all()", "net = nn => masks = (masks > 0).long()\nnet = nn"),
    follow("labels_alias_input_ids", "clone()", "input_ids.min() >= 0 and labels.min() == -100", "labels = input_ids => labels = input_ids.clone()"),
    follow("labels_passed_as_the_ids", "entry [0] as the ids", "loss.isfinite()", "loss_of(labels, ids) => loss_of(ids, labels)"),
    follow("labels_shifted_twice", "leave this out", "labels.equal(encoded)", "encoded - 1 => encoded"),
    follow("labels_start_at_one", "subtract 1", "loss.isfinite()", "1, 2, 3]) => 1, 2, 3]) - 1"),
    follow("lengths_as_last_position", "subtract 1", "last[0].equal(outputs[0, -1])", "lengths] => lengths - 1]"),
    follow("logits_as_probs", "logits=", "action.shape == (3,)", "Categorical(scores) => Categorical(logits=scores)"),
    follow("logits_sampled_beside_probabilities", "pass probabilities", "token.shape == (2, 1)", "multinomial(logits => multinomial(probabilities"),
    follow("scale_and_mean_swapped", "swap mean and std", "policy.scale.equal(std)", "(std, mean) => (mean, std)"),
    follow("scale_from_linear", "softplus", "action.requires_grad", "Normal(mean, scale) => Normal(mean, nn.functional.softplus(scale))"),
    follow("neighbours_gathered_along_rows", "dim=1", "votes.equal(labels[nearest])", "gather(0 => gather(1"),
    follow("normalised_targets_into_bce", "keep the targets from 0 to 1", "loss > 0", "pixels = (pixels => targets, pixels = pixels, (pixels", "), pixels) => ), targets)"),
    follow("one_hot_too_few", "num_classes=4", "encoded.argmax(1).equal(labels)", "num_classes=3 => num_classes=4"),
    follow("order_for_whole_set", "below 15", "len(shuffled) == 15", "randperm(len(everything)) => randperm(15)"),
    follow("raw_movie_ids", "from 0 without gaps", "vectors[0].equal(vectors[5])", f"torch.as_tensor(films) => {CODES.format('torch.as_tensor(films)')}"),
    follow("edges_keep_node_names", "by its position", "messages[:6].equal(features)", "np.concatenate([names, names[::-1]]) => names.searchsorted(np.concatenate([names, names[::-1]]))"),
    follow("svm_labels_into_bce", "clamp(min=0)", "y.unique().tolist() == [0, 1]", ":1]) => :1]).clamp(min=0)"),
    follow("tanh_into_bce", "sigmoid in place of tanh", "loss.isfinite()", "torch.tanh => torch.sigmoid"),
    follow("scaler_given_half_weights", "in float32", "learns(model)", "model.half() => "),
    follow("collate_pads_only_the_ids", "pad with -100", "tags.eq(-100).equal(ids.eq(0))", 'torch.tensor([row["tags"] for row in rows]) => pad_sequence([torch.tensor(row["tags"]) for row in rows], True, -100)'),
    follow("detector_pictures_stacked", "collate_fn=lambda samples: tuple(zip(*samples))", "all(p.shape[1] == t['boxes'][0, 3] for p, t in zip(pictures, targets))", "batch_size=4 => batch_size=4, collate_fn=lambda samples: tuple(zip(*samples))"),
    follow("pictures_and_masks_vary", "crop each picture together with its target", "masks.equal((pictures[:, 0] > 0.5) * 2)", "5 + i, 9) => 5 + i, 9)[:, :5]"),
    follow("best_weights_assigned_from_cpu", "do not bring it to the cpu", "next(model.parameters()).is_cuda", ".cpu().clone() => .clone()"),
    follow("ema_shadow_before_move", "only after the move", "all(p.is_cuda for p in average.shadow.values())", "= Average(model) => = Average(model.cuda())"),
    follow("export_moves_shared_trunk", "copy.deepcopy", "learns(policy) and all(p.is_cuda for p in policy.parameters())", 'Deployable(policy).to => copy.deepcopy(Deployable(policy)).to'),
    follow("layer_built_in_forward", "build it in __init__", "len(list(Lazy().parameters())) == 4", "last = nn.Linear(x.size(1), 2) => last = self.last", "Conv1d(2, 3, 3) => Conv1d(2, 3, 3); self.last = nn.Linear(21, 2)"),
    follow("meter_reset_loses_device", ".to(...)", "meter.hits.is_cuda", "zeros(self.n_classes) => zeros(self.n_classes).to(self.hits.device)"),
    follow("model_built_on_meta", "on a real device", "model.bias.isfinite()", 'device("meta") => device("cpu")'),
    follow("momentum_state_before_model_move", "before the first step", "learns(model)", "Linear(7, 3) => Linear(7, 3).cuda()", "7))\nmodel.cuda() => 7).cuda())"),
    follow("numpy_of_list_of_cuda_scalars", ".cpu() on each", "table.shape == (6, 3)", "(left + right) / 2 / width, confidence] => ((left + right) / 2 / width).cpu(), confidence.cpu()]"),
    follow("prior_distribution_not_moved", "as a buffer of its own", "learns(model)", "self.prior = D.Normal(torch.zeros(latent), torch.ones(latent)) => self.register_buffer('at', torch.zeros(latent)); self.register_buffer('by', torch.ones(latent))", "posterior, self.prior => posterior, D.Normal(self.at, self.by)"),
    follow("support_handed_to_the_network", "register_buffer", "Agent('cuda').values.support.is_cuda", "self.support = support => self.register_buffer('support', support)"),
    follow("backward_outside_autocast_function", "custom_fwd", "weight.grad.any()", "    def forward =>     @torch.amp.custom_fwd(device_type='cpu')\n    def forward", "    def backward =>     @torch.amp.custom_bwd(device_type='cpu')\n    def backward"),
    follow("complex_after_inverse_fft", ".real", "low_pass(raw.float(), 1).allclose(raw.float(), atol=0.1)", "keep.float()) => keep.float()).real"),
    follow("default_dtype_half_during_build", "dtype=torch.float32", "build_encoder()[0].weight.dtype == torch.float32", "(10, 16) => (10, 16, dtype=torch.float32)", "(16, 4) => (16, 4, dtype=torch.float32)"),
    follow("module_cast_drops_complex_weights", "leave the dtype out", "model.mix.is_complex()", '"cpu", torch.float32 => "cpu"'),
    follow("save_halves_live_model", "copy.deepcopy(model)", "model[0].weight.dtype == torch.float32", "model.half() => __import__('copy').deepcopy(model).half()"),
    follow("table_skipped_by_module_cast", "register_buffer", "Project().bfloat16().basis.dtype == torch.bfloat16", "self.basis = torch.randn(6, 3) => self.register_buffer('basis', torch.randn(6, 3))"),
    follow("type_as_turns_ids_into_floats", "only the device", "Positions()(torch.ones(1, 3, 4)).shape == (1, 3, 4)", ".type_as(x) => .to(x.device)"),
    follow("silent_padding_canvas_truncates", "the dtype of what is written", "confidence.max() > 0.3", "rows))), 0) => rows))), 0, dtype=rows[0].dtype)"),
    follow("silent_uint8_edges_wrap", "inner.long()", "sharpness(Thumbnails()[0][None]) < 11", "diff(inner => diff(inner.long()"),
    follow("one_output_into_cross_entropy", "BCEWithLogitsLoss", "loss > 0", "F.cross_entropy( => nn.BCEWithLogitsLoss()(", "4)), labels) => 4)), labels.float())"),
    follow("hf_float_labels", "int64 labels", "result.loss > 0", "2.0, 0.0]) => 2.0, 0.0]).long()"),
    follow("bert_tokenized_rows_keep_batch_axis", ".squeeze(1)", "pooled.shape == (4, 12)", "bert(**batch) => bert(batch['input_ids'].squeeze(1))"),
    follow("buffer_sized_after_a_filter", "with the same mask", "len(weights) == 5", "labels = labels[labels >= 0] => labels, weights = labels[labels >= 0], weights[labels >= 0]"),
    follow("carried_state_last_batch", "drop_last=True", "learns(model)", "batch_size=BATCH => batch_size=BATCH, drop_last=True"),
    follow("class_token_not_in_positions", "size 17", "PatchEmbedding(20, 5, 24)(photos).shape == (2, 17, 24)", "(side // patch) ** 2 => 17"),
    follow("flatten_merges_the_steps", ".mean(1)", "head(flat).shape == (4, 1)", "out.flatten(1) => out.mean(1)"),
    follow("head_width_rounded_down", "in_features=48", "attention(vectors(tokens)).shape == (6, 11, 50)", "Linear(width, width) => Linear(48, width)"),
    follow("squared_error_on_class_numbers", "cross entropy", "learns(model)", "MSELoss => CrossEntropyLoss"),
    follow("unpacked_shorter_than_labels", "total_length", "learns(model)", "[0], batch_first=True => [0], batch_first=True, total_length=12"),
    follow("positions_too_short", "size 20", "layer.table.shape == (1, 20, 4)", "longest=16 => longest=20"),
    follow("stage_skipped", "call self.spots", "learns(sorter)", "self.pool(maps) => self.pool(self.spots(maps))"),
    follow("layer_called_twice", "call self.hidden3", "learns(mlp)", "hidden2(h2) => hidden3(h2)"),
    follow("left_in_eval_after_validation", "call .train()", "learns(model)", ".item()) => .item())\n    model.train()"),
    follow("running_loss_formatted", ".item()", "report == 'loss 1.000'", "total / 3 => (total / 3).item()"),
    follow("empty_class_mean", "if rows.numel():", "len(centres) == 2", "centres.append => if rows.numel(): centres.append"),
    follow("optimizer_given_the_earlier_model", "the model that is run", "history[-1] < history[0] / 2", "params=model_0 => params=model_1"),
    follow("unfrozen_layers_not_added", "add_param_group", "len(optimizer.state) == 6", "encoder.requires_grad_(True) => optimizer.add_param_group({'params': encoder.requires_grad_(True).parameters()})"),
    follow("margin_head_not_optimized", "pass them too", "loss < 4", "SGD(encoder.parameters(), => SGD([*encoder.parameters(), *margin_loss.parameters()],"),
    follow("bfloat16_norm_weights_stuck", "in float32", "(draft.norm.weight != 1).all()", ".to(torch.bfloat16) => ", "loss = F. => with torch.autocast('cpu'): loss = F."),
    follow("scored_in_training_mode", "model.eval() first", "validate(model, held_out) == validate(model, held_out)", "total = 0.0 => total = 0.0; model.eval()"),
    follow("hand_updates_never_cleared", ".grad to None", "loss < 0.01", "* weight.grad => * weight.grad; weight.grad = None"),
    follow("schedule_stepped_each_batch", "once an epoch", "scheduler.get_last_lr()[0] > 1e-4", "        scheduler.step() =>     scheduler.step()"),
    follow("answers_cut_off", "keep more", "learns(model)", "tokens[:, :8], labels[:, :8] => tokens[:, :11], labels[:, :11]"),
    follow("noise_levels_land_on_features", "the shape (16, 1)", "add_noise(torch.ones(16, 16), t, 0).std(dim=1).max() < 1e-5", "signal_left[t] => signal_left[t].view(16, 1)"),
    follow("scores_flattened_steps_first", "transpose it first", "learns(head)", "y.view(-1) => y.t().reshape(-1)"),
    follow("one_score_for_cross_entropy", "BCEWithLogitsLoss", "learns(model)", "nn.CrossEntropyLoss => nn.BCEWithLogitsLoss"),
]
# fmt: on


def path_of(name):
    (path,) = CASES.rglob(f"{name}.py")
    return path


def last_finding(path):
    return replay.findings_in(replay.saved_trace(path))[-1]


@pytest.mark.parametrize("advice", ADVICE, ids=lambda advice: advice.case)
def test_following_the_sentence_mends_the_program(runner, advice):
    case = read_case(path := path_of(advice.case))
    if missing := case.missing_libraries():
        pytest.skip(f"needs {', '.join(missing)}")
    assert advice.words in last_finding(path).fix
    program = case.program
    for old, new in advice.changes.items():
        assert program.count(old) == 1, old
        program = program.replace(old, new)
    status, findings, output = runner.run(f"{program}{HELPERS}assert {advice.check}\n", *case.options)
    assert (status, findings) == (0, []), output


def test_each_cause_whose_fix_is_only_a_sentence_is_followed_here():
    findings = map(last_finding, replay.faulty(case_files(*(CASES / family for family in FAMILIES))))
    packages = {code: each.function.__module__.split(".")[2] for code, each in CAUSES.items()}
    own = (each for each in findings if packages.get(each.code) in (*FAMILIES, "silent"))
    sentences = {each.code for each in own if each.fix and not each.edits}
    followed = {last_finding(path_of(advice.case)).code for advice in ADVICE}
    # It says only which sizes to check.
    assert sentences - followed == {"memory/size-too-large"}
