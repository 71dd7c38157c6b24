-- GHC runs llc, and keeps each info table just before its function.
{-# LANGUAGE BangPatterns #-}
import qualified Data.Map.Strict as M
import Data.List (sort, foldl')
import Control.Exception
import Control.Concurrent
import Control.Monad
import Data.IORef
import Data.Bits
import Data.Word
import Text.Printf
data Expr = Num Double | Var String | Add Expr Expr | Mul Expr Expr | Let String Expr Expr deriving (Show, Eq, Ord, Read)
eval :: M.Map String Double -> Expr -> Double
eval _ (Num d) = d
eval e (Var v) = e M.! v
eval e (Add a b) = eval e a + eval e b
eval e (Mul a b) = eval e a * eval e b
eval e (Let v a b) = eval (M.insert v (eval e a) e) b
rng :: Word64 -> Word64
rng a = let b = a `xor` (a `shiftL` 13); c = b `xor` (b `shiftR` 7) in c `xor` (c `shiftL` 17)
queens :: Int -> Int
queens n = length (go n) where
  go 0 = [[]]
  go k = [q:qs | qs <- go (k-1), q <- [1..n], and [q /= c && abs (q-c) /= d | (d,c) <- zip [1..] qs]]
main :: IO ()
main = do
  let xs = take 200000 (iterate rng 88172645463325252)
  print (M.size (foldl' (\m x -> M.insertWith (+) (x `mod` 50021) (1::Int) m) M.empty xs), sum (take 10 (sort xs)))
  print (queens 11, popCount (head xs), product [1..25::Integer])
  printf "%.6f\n" (eval M.empty (read "Let \"x\" (Num 2.5) (Mul (Var \"x\") (Add (Var \"x\") (Num 1)))") + sqrt 2)
  r <- try (evaluate (1 `div` (length xs - 200000))) :: IO (Either ArithException Int)
  print r
  v <- newIORef (0::Int); d <- newEmptyMVar
  forM_ [1..4] $ \i -> forkIO (replicateM_ 1000 (atomicModifyIORef' v (\x -> (x+i,()))) >> putMVar d ())
  replicateM_ 4 (takeMVar d); readIORef v >>= print
