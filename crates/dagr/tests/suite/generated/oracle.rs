//! The test oracle: the DAG interpreter, on the graph of a function as it is built with no combines.

use std::sync::LazyLock;

use dagr_dag::{Builder, Combiner, CombinerState, Graph};
use dagr_describe::Model;
use dagr_ir::{Body, ByteOrder, Cfg, DataLayout, GlobalId, Input, Reader, Verifier};
use dagr_machine::{Features, Function};
use dagr_prepare::{Pass, Preparer, Settings};
use dagr_prove::{Interpreter, Stop};
use fastrand::Rng;

use super::code::Code;
use super::runs::{Buffer, Run, Runs};
use crate::targets::{TARGETS, Target};

/// The oracle of a big-endian target is the first one with its byte order changed, so that it splits no `i64`.
static BIG_ENDIAN_MODEL: LazyLock<Model> = LazyLock::new(|| {
    let mut model = dagr_prove::load(TARGETS[0].name).expect("the build has loaded it");
    model.is_big_endian = true;
    model
});

/// Works out the results of `wanted` runs of a function, on inputs from `draw_input`.
pub fn interpret(
    target: &Target,
    code: &Code,
    rng: &mut Rng,
    wanted: usize,
    mut draw_input: impl FnMut(&mut Rng) -> Buffer,
) -> Runs {
    let (layout, model) = if target.layout().is_big_endian() {
        (DataLayout::new(64, 64, ByteOrder::Big), &*BIG_ENDIAN_MODEL)
    } else {
        (DataLayout::LITTLE_ENDIAN_64, &*TARGETS[0].model)
    };
    let mut text = code.definition("f");
    text.extend(code.declarations.iter().map(String::as_str));
    let (graph, function) = build_graph(&text, layout).unwrap_or_else(|error| panic!("{}\n{text}", error.message()));
    Runs::draw(rng, wanted, |rng| {
        let before = draw_input(rng);
        let mut interpreter = Interpreter::new(model, &graph, &function.frame, before.to_vec());
        let buffer_address = 0;
        match interpreter.run(&[buffer_address]) {
            Ok(_) => Some(Run { before, after: *interpreter.memory.first_chunk().expect("it starts with the buffer") }),
            Err(Stop::Undefined) => None,
            Err(Stop::Unsupported(what)) => panic!("cannot interpret {what} in\n{text}"),
        }
    })
}

/// Builds the graph of the first function in a module. Any target will do, given the byte order.
fn build_graph(text: &str, data_layout: DataLayout) -> Result<(Graph, Function), dagr_ir::Error> {
    let module = Input::scan(text.as_bytes())?.read_declarations(data_layout)?;
    let id = GlobalId::from_u32(0);
    let mut body = Body::default();
    let mut cfg = Cfg::default();
    Reader::default().function(&module, id, &mut body)?;
    Verifier::default().function(&module, id, &body, &mut cfg)?;

    let mut preparer = Preparer::default();
    preparer.settings = Settings {
        has_partword_extremes: false,
        has_atomic_fetches: false,
        chains_comparisons: false,
        allows_jump_tables: true,
        has_segment_pointers: false,
        optimize: false,
        attributes: Default::default(),
        has_wide_store: false,
        has_partword_atomics: true,
        has_sqrt: true,
        addressing: Default::default(),
        has_hardware_loops: false,
    };
    for pass in [
        Pass::Mem2Reg,
        Pass::LowerTerminators,
        Pass::ExpandInstructions,
        Pass::BlockFrequencies,
        Pass::StackSlotColoring,
    ] {
        preparer.run(pass, &module, &mut body, &mut cfg);
    }

    let target = dagr_targets::find(TARGETS[0].triple).expect("it is known").lowering();
    let mut graph = target.new_graph();
    // Only the nodes on vectors depend on the target's own byte order, and the default options make none.
    graph.data_layout = data_layout;
    let mut function = Function::default();
    let mut state = CombinerState::new(target);
    let combiner = Combiner::start(&mut graph, &mut function, &mut state, Features::default());
    Builder::default().run(combiner, &module, &module.globals[id], &body, &cfg, &preparer)?;
    Ok((graph, function))
}
