//! `dagr explain`, in a browser and in Graphviz.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::Outcome;
use crate::targets::TARGETS;
use crate::tools::{bitcode, dagr, succeed, text};

pub fn trials() -> Vec<Trial> {
    trials!["explain":
        a_click_follows_a_line,
        a_line_without_code_leads_elsewhere,
        every_row_and_block_of_an_interpreter_lands,
        the_keyboard_and_the_address_choose,
        names_stay_text,
        graphviz_reads_the_graphs,
        the_optimizer_is_shown,
        loops_are_explained
    ]
}

const SAMPLE: &str = "declare i32 @g(i32)
define i32 @f(ptr %p, i64 %i) {
  %address = getelementptr i32, ptr %p, i64 %i
  %x = load i32, ptr %address
  %eighth = udiv i32 %x, 8
  %y = call i32 @g(i32 %eighth)
  %tenth = udiv i32 %y, 10
  %sum = add i32 %tenth, %x
  ret i32 %sum
}";

const HELPERS: &str = "const all = selector => [...document.querySelectorAll(selector)];
    const texts = selector => all(selector).map(it => (it.querySelector('title') ?? it).textContent.trim());
    const click = (selector, part) => all(selector).find(it => it.textContent.includes(part))
        .dispatchEvent(new MouseEvent('click', { bubbles: true }));
    const press = (key, on = document.body) => on.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }));
    const isInView = row => {
        const [inner, outer] = [row, row.closest('section > div')].map(it => it.getBoundingClientRect());
        return inner.top >= outer.top - 1 && inner.bottom <= outer.bottom + 1;
    };";

fn explain(folder: &Path, module: &[u8], flags: &[&str]) -> Outcome<String> {
    fs::write(folder.join("in"), module)?;
    Ok(text(&succeed(dagr().args(["explain", "in", "-o", "-"]).args(flags).current_dir(folder))?.stdout))
}

/// What a script returns that runs once the page has loaded.
fn in_browser(module: &[u8], function: &str, script: &str) -> Outcome<Value> {
    in_browser_with(module, &["--function", function], script)
}

fn in_browser_with(module: &[u8], flags: &[&str], script: &str) -> Outcome<Value> {
    let scratch = tempfile::tempdir()?;
    let page = explain(scratch.path(), module, flags)?;
    let probe = format!(
        "<script>{HELPERS} document.documentElement.dataset.answer = [...new TextEncoder().encode(JSON.stringify((() => {{ {script} }})()))];</script>"
    );
    fs::write(scratch.path().join("page.html"), page + &probe)?;
    let mut browser = Command::new("timeout");
    browser.args([
        "100",
        "chromium",
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
        "--window-size=1600,1000",
    ]);
    browser.args(["--disable-background-networking", "--disable-component-update", "--user-data-dir=profile"]);
    let is_root = fs::metadata("/proc/self")?.uid() == 0;
    if is_root {
        browser.arg("--no-sandbox");
    }
    let document = text(&succeed(browser.args(["--dump-dom", "page.html"]).current_dir(&scratch))?.stdout);
    let answer =
        document.split("data-answer=\"").nth(1).and_then(|rest| rest.split('"').next()).ok_or("the script failed")?;
    Ok(serde_json::from_slice(&Vec::from_iter(answer.split(',').flat_map(str::parse)))?)
}

fn a_click_follows_a_line() -> Outcome {
    let script = "click('#ir .row', '%eighth =');
        const line = [texts('.graph .chosen').map(it => it.match(/udiv|lshr/)?.[0]), texts('#assembly .chosen').at(-1), texts('.rewrite')[0]];
        click('#assembly .row', ',4)');
        const instruction = [texts('#ir .chosen'), texts('#ir .related')];
        click('.graph g', 'add<i32>');
        const kinds = ['path.data', 'path.chain', 'path.glue', '#ranges .held'].map(it => all(it).length > 0);
        return [line, instruction, texts('#ir .chosen'), kinds];";
    let answer = in_browser(SAMPLE.as_bytes(), "f", script)?;
    assert_eq!((&answer[0][0], &answer[0][1]), (&json!(["udiv", "lshr", "lshr", "lshr"]), &json!("shrl $3, %edi")));
    let rule = answer[0][2].as_str().unwrap_or_default();
    for part in
        ["divide_by_powerproved", "crates/dag/rules/division.dagr:", "udiv(x, #c) if is_power_of_two(c) => lshr"]
    {
        assert!(rule.contains(part), "{rule}");
    }
    assert_eq!(answer[1], json!([["%x = load i32, ptr %address"], ["%address = getelementptr i32, ptr %p, i64 %i"]]));
    assert_eq!((&answer[2], &answer[3]), (&json!(["%sum = add i32 %tenth, %x"]), &json!([true, true, true, true])));
    Ok(())
}

fn the_optimizer_is_shown() -> Outcome {
    let module = "define internal i32 @small(i32 %x) { %y = mul i32 %x, 77\n ret i32 %y }
        define i32 @\"<img>\"(i32 %x) noinline { ret i32 %x }
        define internal i32 @f(i32 %x) {
          %a = call i32 @small(i32 %x)
          %b = call i32 @\"<img>\"(i32 %a)
          ret i32 %b
        }";
    let script = "const calls = () => texts('#after-pass .row').filter(it => it.includes('@small')).length;
        const before = calls(), passes = document.getElementById('pass');
        passes.value = texts('#pass option').findIndex(it => it.endsWith('. inline'));
        passes.dispatchEvent(new Event('change'));
        click('#ir .row', 'mul');
        return [[before, calls()], texts('#calls .row'), texts('#assembly .chosen').join()];";
    let answer = in_browser_with(module.as_bytes(), &["--function=f", "-optimize"], script)?;
    let says = |value: &Value, words: &str| value.as_str().is_some_and(|text| text.contains(words));
    assert_eq!(answer[0], json!([1, 0]));
    assert!(says(&answer[1][0], "@small on line 5 was inlined because"), "{answer}");
    assert!(
        says(&answer[1][1], "@<img> on line 6 was not inlined because") && says(&answer[1][1], "noinline"),
        "{answer}"
    );
    assert!(answer[1][2].is_null() && says(&answer[2], "77"), "{answer}");
    Ok(())
}

fn loops_are_explained() -> Outcome {
    let module = "define float @f(ptr %p) {
        entry: br label %scale
        scale: %i = phi i64 [0, %entry], [%i.next, %scale]
          %at = getelementptr float, ptr %p, i64 %i
          %x = load float, ptr %at
          %y = fmul float %x, 3.0
          store float %y, ptr %at
          %i.next = add i64 %i, 1
          %scales = icmp ne i64 %i.next, 1024
          br i1 %scales, label %scale, label %add
        add: %j = phi i64 [0, %scale], [%j.next, %add]
          %sum = phi float [0.0, %scale], [%sum.next, %add]
          %from = getelementptr float, ptr %p, i64 %j
          %term = load float, ptr %from
          %sum.next = fadd float %sum, %term
          %j.next = add i64 %j, 1
          %adds = icmp ne i64 %j.next, 1024
          br i1 %adds, label %add, label %exit
        exit: ret float %sum.next
        }";
    let rows = |options: &[&str]| in_browser_with(module.as_bytes(), options, "return texts('#loops .row');");
    let says = |value: &Value, words: &str| value.as_str().is_some_and(|text| text.contains(words));
    let answer = rows(&["--function=f", "-optimize"])?;
    assert!(says(&answer[0], "The loop on line 10 was vectorized to do"), "{answer}");
    assert!(says(&answer[1], "line 18 was not vectorized because a reduction of floats lacks"), "{answer}");
    let answer = rows(&["--function=f", "-optimize", "-vectorize-loops=false"])?;
    assert!(says(&answer[0], "line 10 was not vectorized because an option forbids it"), "{answer}");
    Ok(())
}

fn names_stay_text() -> Outcome {
    let name = "</script><!--<img src=x onerror=document.body.remove()>&amp;";
    let module = SAMPLE.replace("@f", &format!("@\"{name}\"")).replace("@g", "@\"<img>\"");
    let scratch = tempfile::NamedTempFile::new()?;
    fs::write(&scratch, &module)?;
    for module in [module.into_bytes(), bitcode(scratch.path(), "llvm-as-22")?] {
        let script =
            "click('#ir .row', 'call'); return [document.title, all('img').length, texts('#assembly .chosen').at(-1)];";
        assert_eq!(in_browser(&module, name, script)?, json!([format!("@{name}"), 0, "call \"<img>\"@PLT"]));
    }
    Ok(())
}

fn a_line_without_code_leads_elsewhere() -> Outcome {
    let module = "define i32 @f(i32 %x, ptr %p) {
      %rest = srem i32 %x, 10
      %tenth = sdiv i32 %x, 10
      %unused = mul i32 %x, %x
      %next = getelementptr i32, ptr %p, i64 1
      store i32 %rest, ptr %next
      ret i32 %tenth
    }";
    let script = "return ['%tenth =', '%unused', '%next ='].map(part => {
        click('#ir .row', part);
        return [texts('#note')[0], texts('#assembly .related').join().includes('imul'), texts('.rewrite').length > 0];
    });";
    let expected = json!([
        ["This line was merged into another that has its value:%rest = srem i32 %x, 10", true, true],
        ["This line needs no instruction.", false, false],
        ["This line was folded into the instruction of:store i32 %rest, ptr %next", false, false],
    ]);
    assert_eq!(in_browser(module.as_bytes(), "f", script)?, expected);
    Ok(())
}

/// Its loop has more values than registers, and a switch whose cases call, divide and branch.
fn interpreter() -> Outcome<Vec<u8>> {
    let mut source = String::from(
        "long g(long); long f(const unsigned char *code, long *m) { long v[20];
        for (int i = 0; i < 20; i++) v[i] = ((volatile long *)m)[i];
        for (;;) switch (*code++) { default: return v[0];",
    );
    for case in 0..60 {
        let [a, b, c] = [1, 7, 11].map(|step| case * step % 20);
        source += &match case % 3 {
            0 => format!("case {case}: v[{a}] = g(v[{b}]) + 0x{case}123456789; break;"),
            1 => format!("case {case}: if (v[{a}] > v[{b}]) m[*code++] = v[{c}] / {}; break;", case + 2),
            _ => format!("case {case}: while (m[v[{a}]] != {case}) v[{a}] += v[{c}]; break;"),
        };
    }
    let file = tempfile::Builder::new().suffix(".c").tempfile()?;
    fs::write(&file, source + "} }")?;
    let mut clang = TARGETS[0].front_end("clang-22");
    Ok(succeed(clang.args(["-O2", "-fno-discard-value-names", "-o", "-"]).arg(file.path()))?.stdout)
}

fn every_row_and_block_of_an_interpreter_lands() -> Outcome {
    let script = r"const wrong = [], menu = document.getElementById('block');
        const expect = (holds, what) => holds || wrong.push(what);
        for (const row of all('#assembly .row')) {
            const labelled = row.textContent.match(/^\.LBB\d+_(\d+):/)?.[1];
            if (!labelled && !/^\t[a-z]/.test(row.textContent)) continue;
            row.scrollIntoView();
            row.click();
            const isShown = labelled && labelled < menu.length ? menu.value === labelled : all('#ranges .row.chosen').length > 0;
            const isAtHome = menu.value === row.dataset.block || !placedLines[row.dataset.block]?.has(chosen);
            expect(isInView(row) && isShown && isAtHome && (labelled || row.matches('.chosen')), row.textContent);
            if (row.textContent.includes('movabsq'))
                expect(/add|div|phi/.test(texts('#ir .chosen')[0]), `${row.textContent} of ${texts('#ir .chosen')}`);
        }
        for (const option of all('#block option')) {
            menu.value = option.value;
            menu.dispatchEvent(new Event('change'));
            const name = option.textContent.split(' ')[0], first = all(`#assembly [data-block='${option.value}']`)[0];
            const label = all('#ir .row').find(row => row.textContent.startsWith(`${name}:`));
            expect(menu.value === option.value && isInView(label) && (!first || isInView(first)), option.textContent);
            expect(all('#ranges .row').every(row => row.dataset.block === option.value), option.textContent);
            for (const spill of all('#ranges .row').filter(row => /^\s*(spill|reload)/i.test(row.textContent)))
                expect(/ = |^define/.test(data.ir[spill.dataset.line]), `${spill.textContent} of ${data.ir[spill.dataset.line]}`);
            label.click();
            expect(menu.selectedOptions[0].textContent.startsWith(`${name} ·`), `the label ${name}`);
        }
        const spills = data.allocated.flat().filter(([text]) => /^\s*(spill|reload)/i.test(text));
        return [wrong.slice(0, 20), all('#assembly .row').length > 500, menu.length > 100, spills.length > 10];";
    assert_eq!(in_browser(&interpreter()?, "f", script)?, json!([[], true, true, true]));
    Ok(())
}

fn the_keyboard_and_the_address_choose() -> Outcome {
    let script = "const found = [], note = () => found.push(texts('#ir .chosen')[0]?.split(' =')[0] ?? null);
        const search = document.getElementById('search'), width = () => all('.graph svg')[0].getBoundingClientRect().width;
        press('ArrowDown'), press('ArrowDown'), note();
        const address = location.hash;
        click('#ir .row', '%x ='), note();
        search.value = 'udiv', press('Enter', search), press('Enter', search), note();
        press('Escape'), note();
        history.replaceState(null, '', address), dispatchEvent(new Event('hashchange')), note();
        click('#ir .row', '%sum ='), all('#ranges g[data-line=\"2\"] rect')[0].dispatchEvent(new MouseEvent('click', { bubbles: true })), note();
        const before = width();
        press('+');
        return [found, address, width() > before, getComputedStyle(all('#ranges .headings')[0]).position];";
    let expected = json!([["%x", "%x", "%tenth", null, "%x", "%x"], "#block=0&line=2", true, "sticky"]);
    assert_eq!(in_browser(SAMPLE.as_bytes(), "f", script)?, expected);
    Ok(())
}

fn graphviz_reads_the_graphs() -> Outcome {
    let scratch = tempfile::tempdir()?;
    let module = SAMPLE.replace("@g", r#"@"a\22\5CN""#);
    for target in &TARGETS {
        let graphs =
            explain(scratch.path(), module.as_bytes(), &["--function=@f", "--dot", "-mtriple", target.triple])?;
        fs::write(scratch.path().join("in.dot"), graphs)?;
        let pictures = text(&succeed(Command::new("dot").args(["-Tsvg", "in.dot"]).current_dir(&scratch))?.stdout);
        assert_eq!(pictures.matches("<svg").count(), 4);
        assert!(pictures.contains("@a&quot;\\N") && pictures.contains("stroke=\"red\""), "{pictures}");
    }
    Ok(())
}
