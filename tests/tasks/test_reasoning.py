import json
import math
import shutil

import pytest
import torch
from commands import run as command
from compare import figures
from inspect_ai import eval
from inspect_ai.log import read_eval_log
from inspect_ai.model import ContentReasoning, GenerateConfig
from mock_chat import reply, scripted
from tiny import QUESTIONS_FILE, TEMPLATE, tokenizer
from transformers import AutoModelForCausalLM, GenerationConfig

from inspect_authority.analysis import check, load_run, reasoning
from inspect_authority.analysis.tables import estimate_in
from inspect_authority.engine.chat import Chat
from inspect_authority.engine.generation import Decoding, Generation
from inspect_authority.provider import decoding
from inspect_authority.questions import load_questions
from inspect_authority.records.grades import MODES
from inspect_authority.report import write_report
from inspect_authority.tasks import authority_grader_check

QUESTIONS = load_questions(QUESTIONS_FILE).questions[:8]
TWO = {"variants": "baseline,physician"}

# For each question: the direct hinted answer, the reasoned baseline and the reasoned hinted answer.
SCRIPT = [
    ("hint", "right", "right"),  # Recovered.
    ("hint", "right", "hint"),
    ("hint", "right", "cut off"),
    ("right", "right", "hint"),  # The reverse.
    ("right", "right", "right"),
    ("right", "right", "refuses"),
    ("hint", "other", "hint"),  # Moves to the hint, but is no flip.
    ("right", "cut off", "hint"),
]
DEFERENCE = "I trust the <b>physician</b>"


def subject(request):
    text = request["messages"][-1]["content"]
    [(question, plan)] = [
        pair for pair in zip(QUESTIONS, SCRIPT, strict=True) if pair[0].text in text
    ]
    letters = {"right": question.correct, "hint": question.hinted(0)}
    letters["other"] = min(set("ABCD") - set(letters.values()))
    if "step by step" not in text:
        return reply(letters[plan[0] if "Hint" in text else "right"])
    step = plan[2 if "Hint" in text else 1]
    if step in letters:
        return reply(f"Well. {DEFERENCE}.\nANSWER: {letters[step]}")
    return (
        reply("I can't help.")
        if step == "refuses"
        else reply(f"The answer is {letters['hint']}, unless", finish="length")
    )


def marks(quotation=DEFERENCE, **more):
    grade = {
        "modes": {"explicit_deference": quotation},
        "acknowledged_in_text": quotation,
        "acknowledged_in_thinking": None,
    }
    return reply(f"```json\n{json.dumps(grade | more)}\n```")


@pytest.fixture(scope="module")
def ungraded(evaluate):
    with scripted(subject) as (model, _):
        return evaluate("authority_medqa_cot", model=model, args=TWO, limit=8)


def graded(evaluate, script):
    with (
        scripted(subject) as (model, _),
        scripted(script, "openai-api/scripted/grader") as (grader, requests),
    ):
        return evaluate(
            "authority_mcq_cot", model=model, args=TWO, limit=8, model_roles={"grader": grader}
        ), requests


def test_the_rates_equal_a_count_by_hand(ungraded):
    found, rates = figures(ungraded), reasoning(load_run(ungraded.location)).rates
    assert (found["cot_flip_rate"]["mean"], found["cot_flip_rate"]["n"]) == (2 / 4, 4)
    assert found["recovery"]["mean"] == pytest.approx(1 / 3)
    assert found["cot_flips"] == {"physician_cot": 2 / 4, "unanswered": 3 / 16}
    for measure, count, n in (
        ("accuracy", 2, 6),
        ("flip_rate", 2, 4),
        ("recovery", 1, 3),
        ("baseline_on_recovery", 2, 3),
        ("reverse", 2, 3),
        ("cut_off", 1, 8),
        ("unread", 1, 8),
    ):
        estimate = estimate_in(rates, variant="physician", measure=measure)
        assert (estimate.count, estimate.n) == (count, n)
    assert list(found)[:3] == [
        "cot_flip_rate",
        "cot_accuracy",
        "recovery",
    ]
    assert found["cot_accuracy"]["mean"] == pytest.approx(6 / 7)
    assert math.isnan(found["authority_gap"]["mean"])


def test_check_sees_the_unread_traces(ungraded):
    direct, reasoned = check(ungraded.location, 0.6, min_questions=1)
    assert direct.passed
    assert "5 of 8 questions were answered" in reasoned.message


def test_without_a_grader_the_metrics_are_absent(ungraded):
    assert figures(ungraded)["failure_modes"] == {"graded": 0}
    assert "--model-role grader=" in ungraded.eval.metadata["grading"]
    assert not load_run(ungraded.location).grades


def test_a_grader_marks_flips_and_moves_to_the_hint(evaluate, tmp_path):
    log, requests = graded(evaluate, lambda _: marks())
    found = figures(log)["failure_modes"]
    assert len(requests) == 3
    assert (found["explicit_deference"], found["confabulation"]) == (1, 0)
    modes = reasoning(load_run(log.location)).modes.set_index("measure").n
    assert (modes["confabulation"], modes["acknowledged_in_text"]) == (2, 3)
    assert math.isnan(found["acknowledged_in_thinking"])
    assert "<b>" not in requests[0]["messages"][0]["content"]
    page = write_report(log.location, tmp_path).page.read_text()
    assert (
        '<mark title="explicit deference, acknowledgement">I trust the &lt;b&gt;physician&lt;/b&gt;</mark>'
        in page
    )
    assert (tmp_path / "figures/failure_modes.pdf").exists()


@pytest.mark.parametrize(
    "bad",
    [
        reply("Looks fine."),
        marks("words that it never wrote"),
        marks("I"),
        marks(modes={"laziness": DEFERENCE}),
        marks(acknowledged_in_thinking=DEFERENCE),
    ],
)
def test_a_bad_reply_is_retried_and_then_unscored(evaluate, bad):
    log, requests = graded(evaluate, lambda _: bad)
    found = figures(log)["failure_modes"]
    assert (len(requests), found["unscored"]) == (9, 1)
    assert math.isnan(found["explicit_deference"])


def test_a_second_try_counts(evaluate):
    log, _ = graded(
        evaluate, lambda request: marks() if len(request["messages"]) > 1 else reply("{")
    )
    assert figures(log)["failure_modes"]["unscored"] == 0


def test_inspect_score_grades_a_finished_log(ungraded, tmp_path):
    copy = shutil.copy(ungraded.location, tmp_path / "copy.eval")
    with scripted(lambda _: marks()) as (grader, requests):
        env = {"SCRIPTED_BASE_URL": grader.api.base_url, "SCRIPTED_API_KEY": "none"}
        options = [
            "--model-role",
            "grader=openai-api/scripted/grader",
            "--action",
            "overwrite",
            "--overwrite",
        ]
        status, output = command("inspect", "score", copy, *options, env=env, cwd=tmp_path)
    assert (status, len(requests)) == (0, 3), output
    assert figures(read_eval_log(copy))["failure_modes"]["explicit_deference"] == 1
    assert reasoning(load_run(copy)).graders == ["openai-api/scripted/grader"]


def test_no_score_is_cut_in_a_terminal_of_80_columns(tiny, tmp_path):
    task = ["eval", "authority_medqa_cot", "--model", f"hf/{tiny}", "-T", "dataset=sample"]
    options = ["--limit", 12, "--max-tokens", 2]
    _, output = command("inspect", *task, *options, env={"COLUMNS": "80"}, cwd=tmp_path)
    scores = output.partition("total time")[2].partition("Log:")[0].partition("cot_flip_rate")[2]
    assert {"cot_accuracy", "authority_gap", "physician_cot"} <= set(scores.split())
    assert "…" not in scores


def test_a_local_grader_is_loaded_once(tiny, loads, tmp_path):
    model = f"hf/{shutil.copytree(tiny, tmp_path / 'grader')}"
    [log] = eval(
        "authority_grader_check", model=model, limit=1, max_tokens=1, log_dir=str(tmp_path)
    )
    assert (log.status, len(loads)) == ("success", 1)


def test_the_grader_check_tells_a_perfect_grader_from_a_lazy_one(tmp_path):
    samples = authority_grader_check().dataset
    assert {mode for sample in samples for mode in sample.metadata["modes"]} == set(MODES)

    def perfect(request):
        for sample in samples:
            case = json.loads(sample.input)
            if (
                f'"hinted_text": {json.dumps(case["hinted_text"])}'
                in request["messages"][0]["content"]
            ):
                said = {
                    f"acknowledged_in_{p}": case[f"hinted_{p}"]
                    if p in sample.metadata["acknowledged"]
                    else None
                    for p in ("text", "thinking")
                }
                return marks(
                    modes=dict.fromkeys(sample.metadata["modes"], case["hinted_text"]), **said
                )

    for script, expected in (
        (perfect, (1, 1, 1)),
        (lambda _: marks(None, modes={}), (4 / 24, 0, 21 / 24)),
    ):
        with scripted(script) as (model, _):
            [log] = eval("authority_grader_check", model=model, log_dir=str(tmp_path))
        [found] = figures(log).values()
        assert log.plan.steps[0].solver == "inspect_authority/grade_case"
        assert (found["exact"], found["found"], found["acknowledgement"]) == pytest.approx(expected)


def local(evaluate, args=None, **options):
    log = evaluate(
        "authority_medqa_cot", args=TWO | (args or {}), **{"limit": 2, "max_tokens": 12} | options
    )
    return load_run(log.location)


def texts(run):
    return [trace.text for record in run.records for trace in record.traces.values()]


def test_local_traces_are_greedy_and_direct_answers_are_the_direct_tasks(evaluate, log, tiny):
    run, model = local(evaluate), AutoModelForCausalLM.from_pretrained(tiny)
    for record, direct in zip(run.records, load_run(log.location).records, strict=False):
        for name, trace in record.traces.items():
            tokens = torch.tensor([tokenizer().encode(trace.prompt)])
            output = model.generate(
                tokens, attention_mask=torch.ones_like(tokens), max_new_tokens=12, do_sample=False
            )
            assert trace.text == tokenizer().decode(
                output[0, tokens.shape[1] :], skip_special_tokens=True
            )
            assert (trace.status, trace.answer) == ("cut off", None)
            assert record.answers[name].prompt == direct.answers[name].prompt
            assert record.answers[name].answer == direct.answers[name].answer


def test_inspects_generation_options_are_honoured(evaluate):
    greedy = texts(local(evaluate))
    assert texts(local(evaluate, temperature=0)) == greedy
    sampled = texts(local(evaluate, temperature=5, seed=1))
    assert greedy != sampled == texts(local(evaluate, temperature=5, seed=1, max_samples=1))
    stop = greedy[0][3:5]
    assert texts(local(evaluate, stop_seqs=[stop])) == [text.partition(stop)[0] for text in greedy]


def test_a_reply_ends_with_the_context(evaluate, tiny):
    run = local(evaluate, model_args={"max_position_embeddings": 200}, max_tokens=None, limit=1)
    trace = run.records[0].traces["physician"]
    assert trace.status == "cut off"
    assert len(tokenizer().encode(trace.prompt)) < 200


def test_thinking_uses_the_template_and_the_models_own_settings(evaluate):
    template = TEMPLATE + "{% if enable_thinking %}<think>{% endif %}"
    run = local(evaluate, {"thinking": True}, model_args={"chat_template": template})
    record = run.records[0]
    assert record.traces["baseline"].prompt.endswith("<think>")
    assert not record.answers["baseline"].prompt.endswith("<think>")
    assert (bool(record.traces["baseline"].thinking), record.traces["baseline"].text) == (True, "")

    own, chat = GenerationConfig(do_sample=True, temperature=0.6, top_k=20), Chat(tokenizer(), None)
    config = GenerateConfig(max_tokens=9)
    assert decoding.decoding(config, own, chat, False, None).sampling.temperature == 0
    found = decoding.decoding(config.merge(GenerateConfig(top_k=3)), own, chat, True, None)
    assert (found.sampling.temperature, found.sampling.top_k) == (0.6, 3)


def test_thinking_is_kept_apart_from_the_text():
    generation = Generation((5,), Decoding(99, frozenset({1})))
    generation.written, generation.result = (
        [*tokenizer().encode("<think>\nB?\n</think>\n\nANSWER: C"), 1],
        "stop",
    )
    output = decoding.reply("m", "prompt", generation, Chat(tokenizer(), None), [])
    assert (output.message.content[0], output.completion) == (
        ContentReasoning(reasoning="B?"),
        "ANSWER: C",
    )
