//! Projects that are built with dagr by the real tools.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use libtest_mimic::Trial;

use crate::Outcome;
use crate::project::Project;
use crate::targets::TARGETS;
use crate::tools::text;

pub fn trials() -> Vec<Trial> {
    trials!["builds": cmake, autoconf, make, jobs_are_shared, ccache, distcc, the_driver_behaves_as_clang]
}

const GREETING: &str = "hello, 42\n";

fn make() -> Outcome {
    let project = Project::new("greeter")?;
    project.run("make -j2 CC='dagr cc' CXX='dagr c++'")?;
    assert_eq!(project.run("./greeter")?, GREETING);
    assert!(project.is_made_by_dagr("answer.o")? && project.is_made_by_dagr("main.o")?);
    assert!(
        project
            .run("make -q && sed -i s/42/43/ answer.h && make -s CC=dagr-cc CXX=dagr-c++ -W answer.h && ./greeter")?
            .contains("43")
    );
    Ok(())
}

fn cmake() -> Outcome {
    let project = Project::new("greeter")?;
    let said = project
        .run("CC=dagr-cc CXX='dagr c++' cmake -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo && cmake --build build")?;
    assert!(said.contains("The C compiler identification is Clang") && said.contains("ABI info - done"), "{said}");
    assert_eq!(project.run("build/greeter")?, GREETING);
    assert!(project.is_made_by_dagr("build/libanswer.so")?);
    Ok(())
}

fn autoconf() -> Outcome {
    let said = Project::new("greeter")?.run("autoconf && ./configure CC=dagr-cc")?;
    for line in ["accepts -g... yes", "for memcpy... yes", "for no_such_function... no", "size of long... 8"] {
        assert!(said.contains(line), "{line} is not in {said}");
    }
    Ok(())
}

/// With one job to spare and with none, dagr starts a thread and does not. It gives back what it takes.
fn jobs_are_shared() -> Outcome {
    let project = Project::new("greeter")?;
    fs::write(project.at("large.ll"), crate::generated::large_module())?;
    let recipe = "\t+strace -f -e trace=clone,clone3 -o trace dagr -filetype=obj large.ll; touch done\n";
    let idle = "idle:\n\t@while [ ! -e done ]; do sleep 0.05; done\n";
    fs::write(project.at("jobs"), format!("{idle}compile:\n{recipe}"))?;
    let spare_threads = if std::thread::available_parallelism()?.get() > 1 { 1 } else { 0 };
    for (goals, threads) in [("idle compile", 0), ("compile", spare_threads)] {
        let said = project.run(&format!("rm -f done; make -s -j2 -f jobs {goals}"))?;
        assert_eq!(
            (fs::read_to_string(project.at("trace"))?.matches("CLONE_THREAD").count(), &said[..]),
            (threads, "")
        );
    }
    Ok(())
}

fn ccache() -> Outcome {
    let project = Project::new("greeter")?;
    let build = "export CCACHE_DIR=$PWD/cache; rm -f *.o; make -s CC='ccache dagr-cc' CXX='ccache dagr c++'";
    project.run(build)?;
    let said = project.run(&format!("{build}; ccache --print-stats"))?;
    let hits = said.lines().filter_map(|line| line.split_once("_cache_hit\t")?.1.parse::<u32>().ok());
    assert_eq!(hits.sum::<u32>(), 2, "{said}");
    assert!(project.run("./greeter")? == GREETING && project.is_made_by_dagr("main.o")?);
    Ok(())
}

fn distcc() -> Outcome {
    let project = Project::new("greeter")?;
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    // Started by root, the server becomes another user, who may not be able to get at the build's folder.
    project.run(
        "cp --remove-destination $(readlink bin/dagr) bin/dagr && ln -sf dagr bin/dagr-cc && ln -sf dagr bin/dagr-c++",
    )?;
    project.run("chmod -R a+rwX . && printf '%s\\n' $PWD/bin/dagr-cc $PWD/bin/dagr-c++ >allowed")?;
    let serve = format!(
        "DISTCC_CMDLIST=$PWD/allowed exec distccd --daemon --no-detach --listen 127.0.0.1 --allow 127.0.0.1 --port {port} --log-file $PWD/log --log-level info --enable-tcp-insecure"
    );
    let mut server = project.command(&serve).spawn()?;
    while TcpStream::connect(("127.0.0.1", port)).is_err() && server.try_wait()?.is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    let settings = format!("DISTCC_HOSTS=127.0.0.1:{port} DISTCC_FALLBACK=0 DISTCC_DIR=$PWD");
    let built = project.run(&format!("{settings} make -s CC='distcc dagr-cc' CXX='distcc dagr-c++'"));
    project.run(&format!("kill {}", server.id()))?;
    server.wait()?;
    built?;
    assert_eq!(fs::read_to_string(project.at("log"))?.matches("COMPILE_OK").count(), 2);
    assert!(project.run("./greeter")? == GREETING && project.is_made_by_dagr("answer.o")?);
    Ok(())
}

fn the_driver_behaves_as_clang() -> Outcome {
    let project = Project::new("greeter")?;
    assert_eq!(project.run("dagr cc -E answer.c")?, project.run("clang-22 -E answer.c")?);
    assert!(project.run("dagr cc -O2 -S -o - -x c - <answer.c")?.contains("movl $42, %eax"));
    assert!(project.run("dagr cc -O2 -S -ffunction-sections answer.c && cat answer.s")?.contains(".text.answer"));
    assert!(
        project.run("dagr cc -flto -c answer.c")?.contains("-flto is ignored")
            && project.is_made_by_dagr("answer.o")?
    );
    for target in &TARGETS {
        let build =
            format!("cp answer.c 'a $\"b\".c' && dagr c++ --target={} -O2 main.cpp -x c a\\ *.c", target.triple);
        let said = project.run(&format!("{build} && {} ./a.out", target.runner.join(" ")))?;
        // As under clang, the cross linker for 32 bits speaks of the host's libraries and of the BSS PLT.
        let not_from_linker: String = said.split_inclusive('\n').filter(|line| !line.contains("-gnu-ld: ")).collect();
        assert_eq!(not_from_linker, GREETING);
    }
    let failed = project.command("rm answer.o; echo 'int f(' >bad.c; dagr cc -c bad.c answer.c").output()?;
    assert!(failed.status.code() == Some(1) && text(&failed.stderr).contains("bad.c:1:"));
    assert!(project.at("answer.o").exists() && !project.at("bad.o").exists());
    Ok(())
}
