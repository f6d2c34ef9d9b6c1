#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: &Args, _: crate::cli::output::Output) -> anyhow::Result<crate::base::error::Exit> {
    anyhow::bail!("not built")
}
